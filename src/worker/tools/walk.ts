import type { Dirent } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { liesWithin } from '../../system/lies-within.ts';
import { holdPath, namingRealPath } from '../sandbox/policy/held-open.ts';
import type { ConfinementPolicy } from '../sandbox/policy/policy.ts';
import { type CheckedPath, holdChecked, readRegularFile } from './files.ts';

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
  const file = join(directory, '.gitignore');
  const bytes = await readRegularFile({ given: file, real: file }, 1024 * 1024).catch(() => null);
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
async function rulesAbove(directory: string, policy: ConfinementPolicy): Promise<Rules> {
  const parent = dirname(directory);
  if (parent === directory || !liesWithin(policy.workspace, parent)) return [];
  const rules = await withRulesOf(parent, await rulesAbove(parent, policy));
  return isIgnored(rules, directory, true) ? [] : rules;
}

async function entriesOf(real: string): Promise<Dirent[]> {
  using folder = holdPath(real);
  return await readdir(folder.path, { withFileTypes: true }).catch((error) => {
    throw namingRealPath(error, folder, real);
  });
}

/**
 * The files at or under `path` in name order, without what Git ignores. It follows no link below `path`, and enters
 * private places only from inside one, so confirming `path` covers all the files that it yields. It yields a folder
 * that it cannot read, and with `shallow` every folder, instead of entering it.
 */
export async function* walk(asked: CheckedPath, policy: ConfinementPolicy, shallow = false): AsyncGenerator<Found> {
  const { given: path, real: root } = asked;
  using held = holdChecked(asked);
  if (!(await stat(held.path)).isDirectory()) {
    yield { real: root, shown: path, inner: relative(dirname(root), root), kind: 'asked' };
    return;
  }
  const approved = policy.readRefusal(root);
  const isSkipped = (real: string): boolean => {
    const isRuledOut = policy.hidden.some((place) => place.kind === 'rule' && place.path === real);
    return isRuledOut || ![null, approved].includes(policy.readRefusal(real));
  };
  const prefix = `${path}/`.replace(/\/+/g, '/').replace(/^(\.\/)+/, '');

  async function* visit(directory: string, entries: Dirent[], inherited: Rules): AsyncGenerator<Found> {
    const rules = await withRulesOf(directory, inherited);
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const real = join(directory, entry.name);
      if (NEVER_ENTERED.includes(entry.name) || isSkipped(real)) continue;
      if (isIgnored(rules, real, entry.isDirectory())) continue;
      const inner = relative(root, real);
      const shown = prefix + inner + (entry.isDirectory() ? '/' : '');
      const below = entry.isDirectory() && !shallow && (await entriesOf(real).catch(() => null));
      if (below) yield* visit(real, below, rules);
      else yield { real, shown, inner, kind: entry.isFile() ? 'file' : 'other' };
    }
  }
  yield* visit(root, await entriesOf(root), await rulesAbove(root, policy));
}
