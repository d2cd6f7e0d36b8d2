import { existsSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import { $, Glob } from 'bun';

export const root: string = join(import.meta.dir, '..');

const PANEL_INPUTS = '{panel,protocol,router}/**';

function changedSince(output: string, inputs: string): boolean {
  if (!existsSync(output)) return true;
  const builtAt = statSync(output).mtimeMs;
  const sources = [...new Glob(inputs).scanSync(root), 'bun.lock'];
  return sources.some((path) => !path.startsWith('panel/dist/') && statSync(join(root, path)).mtimeMs > builtAt);
}

/** Bundles the panel into `panel/dist`, unless that is newer than all its sources. */
export async function buildPanel(): Promise<void> {
  if (!changedSince(join(root, 'panel/dist/index.html'), PANEL_INPUTS)) return;
  console.error('Building the panel');
  await $`bun --bun vite build panel --logLevel warn 1>&2`.cwd(root);
}

/** Compiles the executable. It is swapped in by rename, so a running copy is not disturbed. */
export async function compile(options: { outfile: string; flags?: string[]; ripgrep?: string }): Promise<void> {
  const staged = `${options.outfile}.${process.pid}.tmp`;
  mkdirSync(dirname(staged), { recursive: true });
  const flags = [
    '--compile',
    '--bytecode',
    '--format=esm',
    '--minify',
    '--splitting',
    '--asset=panel/dist',
    `--asset=${options.ripgrep ?? rgPath}`,
    // Workers start inside other people's repositories, whose .env and bunfig.toml must not be loaded.
    '--no-compile-autoload-dotenv',
    '--no-compile-autoload-bunfig',
    ...(options.flags ?? []),
  ];
  await $`bun build ${flags} src/cli/main.ts --outfile ${staged}`.cwd(root).quiet();
  renameSync(staged, options.outfile);
}
