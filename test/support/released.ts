import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './binary.ts';
import { needs, RELEASED_COMMIT } from './needs.ts';

/** The executable of the first release, built from the repository's history, once. It has no panel. */
export function releasedBinary() {
  needs('git', 'history');
  const cache = join(ROOT, 'node_modules/.cache');
  const binary = join(cache, `simplex-hub-${RELEASED_COMMIT}`);
  if (existsSync(binary)) return binary;
  mkdirSync(cache, { recursive: true });
  const source = mkdtempSync(join(cache, 'released-'));
  const inSource = (program, ...args) => execFileSync(program, args, { cwd: source, stdio: 'pipe' });
  try {
    execFileSync('git', ['archive', '--output', join(source, 'source.tar'), RELEASED_COMMIT], { cwd: ROOT });
    inSource('tar', '-xf', 'source.tar');
    mkdirSync(join(source, 'panel/dist'));
    writeFileSync(join(source, 'panel/dist/index.html'), '');
    inSource(process.execPath, 'install', '--frozen-lockfile', '--ignore-scripts');
    const flags = ['--compile', '--format=esm', '--splitting', '--asset=panel/dist', '--no-compile-autoload-bunfig'];
    inSource(process.execPath, 'build', ...flags, 'src/cli/main.ts', '--outfile', 'simplex-hub');
    renameSync(join(source, 'simplex-hub'), binary);
  } finally {
    rmSync(source, { recursive: true, force: true });
  }
  return binary;
}
