import type { Dirent } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { realPath } from '../../system/real-path.ts';
import { readRegularFile, statOf } from './files.ts';
import type { ToolWorkspace } from './workspace.ts';

export type Found = {
  real: string;
  /** The path as the model would write it. */
  shown: string;
  /** The path below the folder that was asked for. */
  inner: string;
  /** `asked` is `path` itself. `other`, such as a link, may be named, but confirming `path` does not cover opening it. */
  kind: 'asked' | 'file' | 'other';
};

type Rules = { base: string; matcher: Ignore }[];

const NEVER_ENTERED = ['.git', 'node_modules'];

async function withRulesOf(directory: string, inherited: Rules): Promise<Rules> {
  const bytes = await readRegularFile(join(directory, '.gitignore'), 1024 * 1024).catch(() => null);
  if (!bytes) return inherited;
  const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(new TextDecoder().decode(bytes));
  return [{ base: directory, matcher }, ...inherited];
}

/** The nearest `.gitignore` that has something to say decides. */
function isIgnored(rules: Rules, path: string, isDirectory: boolean): boolean {
  for (const { base, matcher } of rules) {
    const { ignored, unignored } = matcher.test(relative(base, path) + (isDirectory ? '/' : ''));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** The rules of the folders above, as far as the workspace goes. An ignored folder that is asked for has none. */
async function rulesAbove(directory: string, workspace: ToolWorkspace): Promise<Rules> {
  const parent = dirname(directory);
  if (parent === directory || workspace.securityOf([parent]) !== 'trusted') return [];
  const rules = await withRulesOf(parent, await rulesAbove(parent, workspace));
  return isIgnored(rules, directory, true) ? [] : rules;
}

/**
 * The files at or under `path` in name order, without what Git ignores. It follows no link below `path`, and enters
 * private places only from inside one, so confirming `path` covers all the files that it yields. It yields a folder
 * that it cannot read, and with `shallow` every folder, instead of entering it.
 */
export async function* walk(path: string, workspace: ToolWorkspace, shallow = false): AsyncGenerator<Found> {
  const root = realPath(path);
  if (!(await statOf(path)).isDirectory()) {
    yield { real: root, shown: path, inner: relative(dirname(root), root), kind: 'asked' };
    return;
  }
  const skipsPrivate = !workspace.isPrivate(root);
  const prefix = `${path}/`.replace(/\/+/g, '/').replace(/^(\.\/)+/, '');

  async function* visit(directory: string, entries: Dirent[], inherited: Rules): AsyncGenerator<Found> {
    const rules = await withRulesOf(directory, inherited);
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const real = join(directory, entry.name);
      if (NEVER_ENTERED.includes(entry.name) || (skipsPrivate && workspace.isPrivate(real))) continue;
      if (isIgnored(rules, real, entry.isDirectory())) continue;
      const inner = relative(root, real);
      const shown = prefix + inner + (entry.isDirectory() ? '/' : '');
      const below = entry.isDirectory() && !shallow && (await readdir(real, { withFileTypes: true }).catch(() => null));
      if (below) yield* visit(real, below, rules);
      else yield { real, shown, inner, kind: entry.isFile() ? 'file' : 'other' };
    }
  }
  yield* visit(root, await readdir(root, { withFileTypes: true }), await rulesAbove(root, workspace));
}
