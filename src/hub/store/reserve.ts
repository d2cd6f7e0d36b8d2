/** `hub.reserve` holds disk space back, because even deleting from a database takes some. */
import { randomBytes } from 'node:crypto';
import { appendFileSync, statfsSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { isOutOfSpace } from './faults.ts';

export const RESERVE_BYTES = 8 * 1024 * 1024;
/** Larger than the blocks that a file system compresses. */
const CHUNK_BYTES = 256 * 1024;

const reservePath = (dataDir: string): string => join(dataDir, 'hub.reserve');
const heldBytes = (dataDir: string): number => statSync(reservePath(dataDir), { throwIfNoEntry: false })?.size ?? 0;

export function freeBytes(folder: string): number {
  const { bavail, bfree, bsize } = statfsSync(folder);
  return (process.geteuid?.() === 0 ? bfree : bavail) * bsize;
}

/** Takes a quarter of what is left, up to the full size, but at least `owed` if that fits. */
export function fillReserve(dataDir: string, owed = 0): void {
  const held = heldBytes(dataDir);
  const share = Math.floor((freeBytes(dataDir) + held) / 4);
  const wanted = Math.min(RESERVE_BYTES, Math.max(owed, share));
  if (held >= wanted) return;
  const chunk = randomBytes(CHUNK_BYTES);
  try {
    for (let size = held; size < wanted; size += CHUNK_BYTES) {
      appendFileSync(reservePath(dataDir), chunk.subarray(0, wanted - size), { mode: 0o600 });
    }
  } catch (error) {
    if (!isOutOfSpace(error)) throw error;
  }
}

/** Frees the reserve until the result is disposed of. */
export function borrowReserve(dataDir: string): Disposable {
  const held = heldBytes(dataDir);
  if (held > 0) truncateSync(reservePath(dataDir));
  return { [Symbol.dispose]: () => void (held > 0 && fillReserve(dataDir, held)) };
}

/** For opening the database, which needs room for its side files and perhaps a migration. */
export function borrowReserveIfTight(dataDir: string): Disposable | null {
  return freeBytes(dataDir) < RESERVE_BYTES ? borrowReserve(dataDir) : null;
}
