/**
 * A mount protects only what exists when a command starts. This takes away whatever guarded thing has appeared since,
 * except the harmless forms that `git init`, `git clone` and `git worktree add` make.
 */

import { readdirSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errorMessage } from '../../../../protocol/text.ts';
import { liesWithin } from '../../../system/lies-within.ts';
import { replaceFile } from '../../../system/replace-file.ts';
import { formatGitConfig, type GitSetting, readGitConfig } from '../policy/git-config.ts';
import { resolveGitPath } from '../policy/git-layout.ts';
import { holdPath } from '../policy/held-open.ts';
import { entryAt } from '../policy/paths.ts';
import {
  describeGuarded,
  type GuardedEntry,
  type SurveyFindings,
  type SurveyScope,
  type WorkspaceSurveyor,
} from '../policy/survey.ts';
import { putBackAdvice, setAside } from './set-aside.ts';

/** How things stood when a command started. It is plain data, for the holder to use if the worker is killed. */
export type GuardBaseline = {
  scope: SurveyScope;
  /** Guarded whether or not they exist. */
  pointedAt: string[];
  entries: GuardedEntry[];
  /** Where to keep what is taken away. */
  keep: string;
};

/** `note` says what was done, and `advice` how a person can undo that. */
export type SweepDeed = { note: string; advice?: string };

export type SweepOutcome = {
  deeds: SweepDeed[];
  /** What someone outside has made or replaced, which no mount of the command covers. */
  exposed: string[];
  /** The folders that hold a `.git`. */
  trees: string[];
};

type Remedy = () => SweepDeed;

const HARMLESS_KEYS = [
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|symlinks|ignorecase|precomposeunicode)$/,
  /^core\.(autocrlf|eol|safecrlf|quotepath|sparsecheckout|sparsecheckoutcone)$/,
  /^extensions\.(objectformat|refstorage|worktreeconfig|relativeworktrees)$/,
  /^(user\.(name|email)|init\.defaultbranch|commit\.gpgsign|pull\.(rebase|ff)|gc\.auto|submodule\.active)$/,
  /^remote\..+\.(fetch|tagopt|mirror|promisor|partialclonefilter)$/,
  /^(branch\..+\.(merge|rebase)|submodule\..+\.active)$/,
];
const ADDRESS_KEY = /^((remote|submodule)\..+\.url|branch\..+\.remote)$/;

function isHarmless({ key, value }: GitSetting, gitFolder: string, roots: string[]): boolean {
  if (key === 'core.worktree') return roots.some((root) => liesWithin(root, resolveGitPath(gitFolder, value)));
  // "helper::address" runs a program.
  if (ADDRESS_KEY.test(key)) return !/^(-|[\w+.-]+::)/.test(value);
  return HARMLESS_KEYS.some((pattern) => pattern.test(key));
}

function moved(path: string, { keep }: GuardBaseline): Remedy {
  return () => {
    const kept = setAside(path, keep);
    const note = `${path} may not be made by a confined command, and was moved to ${kept}.`;
    return { note, advice: putBackAdvice(path, kept) };
  };
}

function cleanConfig(path: string, baseline: GuardBaseline): Remedy[] {
  const settings = readGitConfig(path);
  if (!settings) return [moved(path, baseline)];
  const { kept = [], dropped = [] } = Object.groupBy(settings, (setting) =>
    isHarmless(setting, dirname(path), baseline.scope.roots) ? 'kept' : 'dropped',
  );
  const rewrite: Remedy = () => {
    const original = setAside(path, baseline.keep);
    using folder = holdPath(dirname(path));
    replaceFile(`${folder.path}/${basename(path)}`, formatGitConfig(kept));
    const keys = dropped.map(({ key }) => key).join(', ');
    const note = `A confined command may not set ${keys} in ${path}. That was undone; the file as it was is ${original}.`;
    return { note, advice: putBackAdvice(path, original) };
  };
  return dropped.length === 0 ? [] : [rewrite];
}

function cleanHooks(path: string, baseline: GuardBaseline): Remedy[] {
  const stats = entryAt(path);
  if (!stats?.isDirectory() || (stats.mode & 0o500) !== 0o500) return [moved(path, baseline)];
  const hooks = readdirSync(path).filter((name) => !name.endsWith('.sample'));
  return hooks.map((name) => moved(join(path, name), baseline));
}

function cleanNew(entry: GuardedEntry, baseline: GuardBaseline, found: SurveyFindings): Remedy[] {
  const { path, role, link, leadsTo: target } = entry;
  if (link !== null) return [moved(path, baseline)];
  switch (role) {
    case 'config':
      return cleanConfig(path, baseline);
    case 'hooks':
      return cleanHooks(path, baseline);
    case 'commondir':
    case 'pointer': {
      // Git makes the file a moment before it fills it, and the repository that it names a moment after.
      const isUnfinished = target === null && entryAt(path)?.size === 0;
      const isInWorktrees = basename(dirname(dirname(path))) === 'worktrees';
      const isSurveyed = found.gitFolders.some(
        (folder) => folder === target || join(folder, 'worktrees') === dirname(target ?? ''),
      );
      const isAllowed = (role === 'pointer' || isInWorktrees) && (isUnfinished || isSurveyed);
      return isAllowed ? [] : [moved(path, baseline)];
    }
    case 'plain':
      return [moved(path, baseline)];
  }
}

/** No mount can cover a link, so one that was changed or removed is put back. */
function restoreLink(path: string, link: string, baseline: GuardBaseline): SweepDeed {
  const kept = entryAt(path) && setAside(path, baseline.keep);
  using folder = holdPath(dirname(path));
  symlinkSync(link, `${folder.path}/${basename(path)}`);
  const note = `The link ${path} may not be changed by a confined command, and was put back.`;
  return kept ? { note: `${note} What stood there is ${kept}.`, advice: putBackAdvice(path, kept) } : { note };
}

/** `wasAtRest` says whether no confined process has run since the last sweep. What is new then stays. */
export function sweepGuarded(
  baseline: GuardBaseline,
  surveyor: WorkspaceSurveyor,
  wasAtRest: () => boolean = () => false,
): SweepOutcome {
  // With a limit, a command could escape the sweep by making folders.
  const found = surveyor.survey(baseline.scope, Number.POSITIVE_INFINITY);
  const named = baseline.pointedAt.flatMap((path) => describeGuarded(path, 'plain'));
  const now = new Map([...named, ...found.guarded].map((entry) => [entry.path, entry]));
  const outcome: SweepOutcome = { deeds: [], exposed: [], trees: found.trees };
  const attempt = (path: string, plan: () => Remedy[]): void => {
    try {
      const remedies = plan();
      if (remedies.length > 0 && wasAtRest()) {
        const others = baseline.entries.filter((entry) => entry.path !== path);
        baseline.entries = [
          ...others,
          ...[...named, ...found.guarded].filter((entry) => entry.path === path).slice(-1),
        ];
        outcome.exposed.push(path);
      } else for (const remedy of remedies) outcome.deeds.push(remedy());
    } catch (error) {
      const note = `${path} is guarded, and could not be moved away: ${errorMessage(error)}.`;
      if (entryAt(path)) outcome.deeds.push({ note });
    }
  };

  // What the user has deleted is no longer protected, and counts as new if it comes back.
  baseline.entries = baseline.entries.filter(({ path, link }) => link !== null || now.has(path));
  for (const { path, link, identity, leadsTo } of baseline.entries) {
    const current = now.get(path);
    // A file that could not be changed may still lead elsewhere, if a folder on the way has become a link.
    if (link !== null || current?.leadsTo === leadsTo) now.delete(path);
    if (link !== null && current?.link !== link) attempt(path, () => [() => restoreLink(path, link, baseline)]);
    else if (link === null && current?.identity !== identity) outcome.exposed.push(path);
  }
  for (const entry of now.values()) attempt(entry.path, () => cleanNew(entry, baseline, found));
  return outcome;
}
