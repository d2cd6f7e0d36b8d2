/**
 * Where a call would run. A worker's facts say most. The hub's own disk may not be the worker's, so what the hub finds
 * there can only count against a call.
 */

import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import type { CallFacts, SandboxReport } from '../../../protocol/confinement.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { realPath } from '../../system/real-path.ts';

export type Site = {
  /** `null` from a worker that sends none. */
  facts: CallFacts | null;
  /** `null` until a worker of the session has reported. */
  sandbox: SandboxReport | null;
  /** The workspace under each of its names, the truest first. Empty if the hub does not know it. */
  workspaces: string[];
  /** Where a worker that the hub started resolves relative paths, if that is not its workspace. */
  strayDirectory: string | null;
  /** The hub's data directory and settings file, and the default data directory, which may be another hub's. */
  secrets: string[];
  /** The root of the session's checkout, and of the user's repository that it was made from. */
  checkout: { path: string; repository: string } | null;
};

const MAX_PATH_LENGTH = 4096;
/** Stands for a workspace that the hub does not know, which no absolute path can name. */
const SOMEWHERE = '/\0workspace';
/** Hubs' folders, and the usual credential stores, by the names that they have in a home folder. */
const PRIVATE_NAME =
  /(^|\/)(\.(simplex|ssh|gnupg|aws|azure|kube|docker|config|local|netrc|npmrc|pypirc|git-credentials|claude|codex)|panel\.token|keys\.json|hub\.db[^/]*|hub\.config\.jsonc?)(\/|$)/i;
/** What git, a shell or an agent would later run unasked. A `HEAD` turns any folder into a repository. */
const RUN_LATER =
  /(^|\/)(\.(git|husky|githooks|vscode|idea|cursor|gemini|opencode|envrc|gitconfig|gitmodules|mcp\.json|profile|(bash|z)[a-z_]*)(\/|$)|(HEAD|opencode\.jsonc?)$)/i;
const HOME_OR_ABOVE = /^\/(root|(home|Users)(\/[^/]+)?)?$/;
const OWN_WORKSPACE = /^\/(sessions|subagents|checkouts)\/[^/]+\/workspace(\/|$)/;

/** An absolute path as it is written, and as the hub's own disk resolves it. */
export function spellingsOf(path: string): string[] {
  const isResolvable = path.length <= MAX_PATH_LENGTH && !path.includes('\0');
  return [...new Set([posix.resolve(path), ...(isResolvable ? [realPath(path)] : [])])];
}

export function rootsOf({ workspaces }: Site): string[] {
  return workspaces.length > 0 ? workspaces : [SOMEWHERE];
}

/** Everything that a path in a call may mean. */
export function meaningsOf(site: Site, given: string): string[] {
  const base = site.strayDirectory ?? rootsOf(site)[0];
  return spellingsOf(posix.isAbsolute(given) ? given : `${base}/${given}`);
}

function isSecret({ secrets }: Site, path: string): boolean {
  return secrets.some((secret) => liesWithin(secret, path) && !OWN_WORKSPACE.test(path.slice(secret.length)));
}

/** Whether a program that searches its working directory could come across a secret. */
export function holdsSecrets(site: Site): boolean {
  const holds = (root: string): boolean =>
    HOME_OR_ABOVE.test(root) || isSecret(site, root) || site.secrets.some((secret) => liesWithin(root, secret));
  return site.strayDirectory !== null || site.workspaces.some(holds);
}

/** Whether a path is in the workspace, and neither private nor, for an edit, something that is run later. */
export function isOrdinaryPath(site: Site, given: string, use: 'read' | 'edit'): boolean {
  if (given.startsWith('~') || given.split('/').includes('..')) return false;
  return meaningsOf(site, given).every((path) => {
    const root = rootsOf(site).find((each) => liesWithin(each, path));
    if (root === undefined || isSecret(site, path)) return false;
    const inside = path.slice(root.length);
    return !PRIVATE_NAME.test(inside) && !(use === 'edit' && RUN_LATER.test(inside));
  });
}

/** Any word of a command may be a path. In a stray directory, which is on the hub's disk, most can be seen not to be. */
export function isOrdinaryWord(site: Site, word: string, use: 'read' | 'edit'): boolean {
  const { strayDirectory } = site;
  const isMereWord = strayDirectory !== null && !/[/~]/.test(word) && !existsSync(`${strayDirectory}/${word}`);
  // The command may have gone to the workspace first.
  return isOrdinaryPath(isMereWord ? { ...site, strayDirectory: null } : site, word, use);
}

/** Whether a directory is the workspace itself, or with `orBelow` any part of it. */
export function isWorkspace(site: Site, given: string, { orBelow }: { orBelow: boolean }): boolean {
  if (/^[-~]/.test(given) || given.split('/').includes('..')) return false;
  const [path = ''] = meaningsOf(site, given);
  return rootsOf(site).some((root) => (orBelow ? liesWithin(root, path) : root === path));
}
