import { spawnSync } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';

const BUSY = 75;

/**
 * Takes an exclusive `flock` at once or throws `busyMessage`. Linux only; it is the lock that the original hub's
 * installer respects, which `tryLock`'s is not.
 * The lock belongs to our open file, not to the short-lived `flock` command, so only disposal or our death frees it.
 */
export function lockFile(path: string, busyMessage: string): Disposable {
  const fd = openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW, 0o600);
  const { status, stderr } = spawnSync('flock', ['--exclusive', '--nonblock', `--conflict-exit-code=${BUSY}`, '0'], {
    stdio: [fd, 'ignore', 'pipe'],
  });
  if (status === 0) return { [Symbol.dispose]: () => closeSync(fd) };
  closeSync(fd);
  throw new Error(status === BUSY ? busyMessage : `cannot lock ${path}: ${String(stderr).trim()}`);
}
