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

/**
 * `machine` is compiled ahead of time, so it starts sooner and in far less memory. Bun makes that only for the platform
 * that it runs on, and calls it experimental, so it serves only the platform on which the whole suite runs it.
 */
export type CodeKind = 'machine' | 'bytecode';

export function codeKindFor(target: string): CodeKind {
  return target === 'linux-x64' && target === `${process.platform}-${process.arch}` ? 'machine' : 'bytecode';
}

const CODE_FLAGS: Record<CodeKind, string[]> = { machine: ['--aot'], bytecode: ['--bytecode', '--splitting'] };

type CompileOptions = { outfile: string; code: CodeKind; flags?: string[]; ripgrep?: string };

/** Compiles the executable. It is swapped in by rename, so a running copy is not disturbed. */
export async function compile(options: CompileOptions): Promise<void> {
  const staged = `${options.outfile}.${process.pid}.tmp`;
  mkdirSync(dirname(staged), { recursive: true });
  const flags = [
    '--compile',
    ...CODE_FLAGS[options.code],
    '--format=esm',
    '--minify',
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
