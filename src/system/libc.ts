/** The system calls that the runtime does not offer. */
import { dlopen } from 'bun:ffi';

const LOCK_EX = 2;
const LOCK_NB = 4;

const { symbols } = dlopen(process.platform === 'darwin' ? 'libSystem.B.dylib' : 'libc.so.6', {
  flock: { args: ['i32', 'i32'], returns: 'i32' },
  dup2: { args: ['i32', 'i32'], returns: 'i32' },
  pipe: { args: ['ptr'], returns: 'i32' },
});

/** Returns false when another process holds the lock. */
export function tryFlock(file: number): boolean {
  return symbols.flock(file, LOCK_EX | LOCK_NB) === 0;
}

export function redirectDescriptor(descriptor: number, to: number): void {
  if (symbols.dup2(to, descriptor) < 0) throw new Error(`cannot redirect descriptor ${descriptor}`);
}

export function openPipe(): { read: number; write: number } {
  const ends = new Int32Array(2);
  if (symbols.pipe(ends) !== 0) throw new Error('cannot open a pipe: too many files are open');
  const [read = -1, write = -1] = ends;
  return { read, write };
}
