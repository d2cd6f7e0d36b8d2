import { dlopen } from 'bun:ffi';
import { closeSync, writeSync } from 'node:fs';

const MFD_CLOEXEC = 1;
const NAME = Buffer.from('simplex\0');

let create: ((name: Buffer, flags: number) => number) | undefined;

/** A descriptor from which these bytes can be read, and that no disk ever holds. Linux only. */
export function openMemoryFile(bytes: Buffer): number {
  create ??= dlopen('libc.so.6', { memfd_create: { args: ['ptr', 'u32'], returns: 'i32' } }).symbols.memfd_create;
  const fd = create(NAME, MFD_CLOEXEC);
  if (fd < 0) throw new Error('cannot open a file in memory: too many files are open');
  try {
    // At a position, which leaves the reader's at the start.
    for (let at = 0; at < bytes.length; ) at += writeSync(fd, bytes, at, bytes.length - at, at);
    return fd;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}
