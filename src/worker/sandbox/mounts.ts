/** Turns the policy into what a confined command sees of the file system. */

import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { liesWithin } from '../../system/lies-within.ts';
import { realPath } from '../../system/real-path.ts';
import { entryAt, fileIdentity, lineageOf } from './policy/paths.ts';
import type { ConfinementPolicy } from './policy/policy.ts';
import type { GuardedEntry } from './policy/survey.ts';

const MAX_MOUNTS = 800;

/**
 * A `pinned` folder cannot be renamed or removed, because it is a mount point. That holds even though a later mount
 * covers it, and being covered it does not stop files from moving in and out. A `scratch` folder starts empty, and is
 * gone when the sandbox is.
 */
export type SandboxMount =
  | { kind: 'pinned' | 'readable' | 'guarded' | 'hidden-folder' | 'hidden-file' | 'scratch'; path: string }
  | { kind: 'writable'; path: string; source: string }
  | { kind: 'text'; path: string; text: string };

const keptByPolicy = new WeakMap<ConfinementPolicy, string[]>();

/** The command has a /tmp of its own. These entries of the machine's show through it, since it needs them. */
function keptOfTmp(policy: ConfinementPolicy): string[] {
  const known = keptByPolicy.get(policy);
  if (known) return known;
  const tools = [homedir(), ...(process.env.PATH ?? '').split(':')].filter((path) => path.startsWith('/tmp/'));
  const needed = [...policy.writable, ...policy.scratch, ...policy.readable, ...tools.map((path) => realPath(path))];
  const tops = needed.flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []);
  const kept = [...new Set(tops)].filter((path) => entryAt(path));
  keptByPolicy.set(policy, kept);
  return kept;
}

/** The hidden places that exist and would otherwise be seen, each with the identity of what is there. */
export function placesToHide(policy: ConfinementPolicy): Map<string, string> {
  const shown = [...keptOfTmp(policy), ...policy.writable];
  const places = new Map<string, string>();
  for (const { path } of policy.hidden) {
    const isReplaced = liesWithin('/tmp', path) || liesWithin('/dev', path);
    if (isReplaced && !shown.some((folder) => liesWithin(folder, path))) continue;
    if (!policy.hiddenBy(path) || policy.hiddenBy(dirname(path))) continue;
    const stats = entryAt(path);
    if (stats) places.set(path, fileIdentity(stats));
  }
  return places;
}

/** In the order to mount them. `tmp` is the folder to show as /tmp. */
export function planMounts(
  policy: ConfinementPolicy,
  given: { tmp: string; hidden: string[]; guarded: GuardedEntry[] },
): SandboxMount[] {
  const roots = [...new Set([...policy.writable, ...policy.scratch])].filter((path) => entryAt(path));
  const unlisted = policy.findings.dataDirectories.filter((path) => !policy.hiddenBy(path) && !roots.includes(path));
  const hidden = [...given.hidden, ...unlisted];
  const isSeen = (path: string): boolean => !policy.hiddenBy(path) && !unlisted.some((each) => liesWithin(each, path));
  const guarded = given.guarded.filter(({ path }) => isSeen(path));
  const mountable = guarded.filter(({ link, identity }) => link === null && identity).map(({ path }) => path);
  const opened = policy.readable.filter((path) => entryAt(path) && isSeen(path) && policy.hiddenBy(dirname(path)));
  const anchors = [...hidden, ...roots, ...guarded.map(({ path }) => path)];
  const above = [...new Set(anchors.flatMap((path) => lineageOf(dirname(path))))].sort();
  const pinned = above.filter((folder) => roots.some((root) => root !== folder && liesWithin(root, folder)));
  const isRuledOut = (root: string): boolean => policy.ruledUnwritable.some((path) => liesWithin(path, root));

  const mounts: SandboxMount[] = [
    ...(roots.includes('/tmp') ? [] : [{ kind: 'writable' as const, path: '/tmp', source: given.tmp }]),
    ...[...keptOfTmp(policy), ...opened]
      .filter((path) => !roots.some((root) => liesWithin(root, path)) && !hidden.includes(path))
      .map((path) => ({ kind: 'readable' as const, path })),
    ...roots.map(
      (path): SandboxMount =>
        isRuledOut(path) ? { kind: 'readable', path } : { kind: 'writable', path, source: path },
    ),
    ...[...new Set(mountable)].map((path) => ({ kind: 'guarded' as const, path })),
    ...hidden.map(
      (path): SandboxMount => ({ kind: entryAt(path)?.isDirectory() ? 'hidden-folder' : 'hidden-file', path }),
    ),
  ];
  if (mounts.length + pinned.length > MAX_MOUNTS) {
    throw new Error(`the workspace has over ${MAX_MOUNTS} places to guard; choose a smaller one`);
  }
  mounts.sort((a, b) => a.path.length - b.path.length);
  return [...pinned.map((path) => ({ kind: 'pinned' as const, path })), ...mounts];
}

/** Shows `root` at `alias` too, with the same places hidden. Nothing is guarded there, so it is only for a copy. */
export function aliasMounts(mounts: SandboxMount[], root: string, alias: string): SandboxMount[] {
  const hidden = mounts.filter(({ kind, path }) => kind.startsWith('hidden') && liesWithin(root, path));
  const moved = hidden.map((mount) => ({ ...mount, path: alias + mount.path.slice(root.length) }));
  return [{ kind: 'writable', path: alias, source: root }, ...moved];
}
