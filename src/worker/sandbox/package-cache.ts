import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, realpathSync, symlinkSync, utimesSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { entryAt } from './policy/paths.ts';

const UNUSED_MS = 30 * 24 * 3_600_000;

function removeUnused(caches: string): void {
  const paths = readdirSync(caches).map((name) => join(caches, name));
  const unused = paths.filter((path) => Date.now() - (entryAt(path)?.mtimeMs ?? Date.now()) > UNUSED_MS);
  if (unused.length === 0) return;
  const remover = spawn('/bin/sh', ['-c', 'chmod -R u+rwX -- "$@"; rm -rf -- "$@"', 'sh', ...unused], {
    stdio: 'ignore',
  });
  remover.on('error', () => {});
}

/** Cargo keeps its settings, such as a mirror, in the folder that must be moved for its cache. */
function linkCargoSettings(cache: string): void {
  const settings = join(process.env.CARGO_HOME || join(homedir(), '.cargo'), 'config.toml');
  if (!existsSync(settings)) return;
  mkdirSync(join(cache, 'cargo'));
  symlinkSync(settings, join(cache, 'cargo/config.toml'));
}

/**
 * One for each workspace, so that what one project's agent puts there reaches neither the user's own builds nor
 * another project's. `null` if the user has no cache folder to write to.
 */
export function openPackageCache(workspace: string): string | null {
  const caches = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'simplex-hub/packages');
  const cache = join(caches, createHash('sha256').update(workspace).digest('hex').slice(0, 16));
  try {
    const isNew = mkdirSync(cache, { recursive: true, mode: 0o700 }) !== undefined;
    if (isNew) linkCargoSettings(cache);
    utimesSync(cache, new Date(), new Date());
    removeUnused(caches);
    return realpathSync(cache);
  } catch {
    return null;
  }
}
