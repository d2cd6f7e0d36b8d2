import { spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, renameSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type HeldPath, holdPath } from '../policy/held-open.ts';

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
  const kept = join(mkdtempSync(join(keep, `${Date.now()}-`)), `${basename(path)}.kept`);
  // Between file systems, mv removes the original without following a link that is swapped in meanwhile.
  const { status } = spawnSync('/bin/mv', ['--', `/proc/self/fd/3/${inert}`, kept], {
    stdio: ['ignore', 'ignore', 'ignore', parent.fd],
  });
  return status === 0 ? kept : join(dirname(path), inert);
}
