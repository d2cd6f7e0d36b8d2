import { spawn, spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { quoteWord } from '../../../../protocol/shell-quoting.ts';
import { type HeldPath, holdPath } from '../policy/held-open.ts';

const KEPT_DAYS = 30;
const MAX_KEPT = 10_000;

/** By age alone, so that a command cannot push a file of the user's out by making many. */
export function removeExpiredSetAside(keep: string): void {
  const isExpired = (name: string): boolean => Date.now() - Number.parseInt(name, 10) > KEPT_DAYS * 24 * 3_600_000;
  const expired = readdirSync(keep).filter(isExpired);
  if (expired.length === 0) return;
  const script = 'chmod -R u+rwX -- "$@"; rm -rf -- "$@"';
  spawn('/bin/sh', ['-c', script, 'sh', ...expired], { cwd: keep, stdio: 'ignore' }).on('error', () => {});
}

export function putBackAdvice(path: string, kept: string): string {
  const command = `mv -T ${quoteWord(kept)} ${quoteWord(path)}`;
  return `If it is yours, put it back within ${KEPT_DAYS} days, while no confined process runs: ${command}`;
}

/**
 * Moves a file or folder into `keep`, and returns its path there. Nothing is deleted, because it may have been the
 * user who made it.
 */
export function setAside(path: string, keep: string): string {
  using parent = holdPath(dirname(path));
  const { mode } = statSync(parent.path);
  if ((mode & 0o700) !== 0o700) chmodSync(parent.path, mode | 0o700);
  // Names that are not UTF-8 all read alike.
  const entries = basename(path).includes('\uFFFD') ? readdirSync(parent.path, { encoding: 'buffer' }) : [];
  const alike = entries.map((name) => Buffer.from(name)).filter((name) => name.toString() === basename(path));
  const names = alike.length > 0 ? alike : [Buffer.from(basename(path))];
  return names.map((name) => moveOut(parent, name, { path, keep })).join(', ');
}

function moveOut(parent: HeldPath, name: Buffer, { path, keep }: { path: string; keep: string }): string {
  // Harmless from here on, whatever becomes of the move.
  const inert = `.simplex-set-aside-${crypto.randomUUID()}`;
  renameSync(Buffer.concat([Buffer.from(`${parent.path}/`), name]), `${parent.path}/${inert}`);

  mkdirSync(keep, { recursive: true, mode: 0o700 });
  if (readdirSync(keep).length >= MAX_KEPT) return join(dirname(path), inert);
  const folder = mkdtempSync(join(keep, `${Date.now()}-`));
  const kept = join(folder, `${basename(path)}.kept`);
  // After a kill of the worker, nothing else says where it came from.
  writeFileSync(join(folder, 'origin.txt'), `${path}\n`);
  // Between file systems, mv removes the original without following a link that is swapped in meanwhile.
  const { status } = spawnSync('/bin/mv', ['--', `/proc/self/fd/3/${inert}`, kept], {
    stdio: ['ignore', 'ignore', 'ignore', parent.fd],
  });
  return status === 0 ? kept : join(dirname(path), inert);
}
