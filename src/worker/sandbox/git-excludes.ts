/** To a command a hidden file is a device, at which `git add -A` gives up. So confined git is made to ignore it. */

import { spawnSync } from 'node:child_process';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { liesWithin } from '../../system/lies-within.ts';
import type { Environment } from '../settings/secrets.ts';
import type { SandboxMount } from './mounts.ts';
import { formatGitConfig, readSmallFile } from './policy/git-config.ts';
import { type GitLayout, gitConfigFiles, gitLayoutAt, nearestGitTree, resolveGitPath } from './policy/git-layout.ts';
import type { ConfinementPolicy } from './policy/policy.ts';

/** Each confined command has a /dev of its own, so nothing is written to the machine. */
const OWN_FOLDER = '/dev/simplex-git';

const literally = (path: string): string => path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?');

function usersExcludesFile(layout: GitLayout): string {
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/ignore');
  const isSet = [...gitConfigFiles(layout).values()].flat().some(({ key }) => key === 'core.excludesfile');
  if (!isSet && !process.env.GIT_CONFIG_COUNT) return usual;
  // Only git knows which conditional includes apply. Reading a setting runs nothing.
  const words = ['--git-dir', layout.own, 'config', '--null', '--get', 'core.excludesFile'];
  const { status, stdout } = spawnSync('git', words, { cwd: '/', encoding: 'utf8', timeout: 5000 });
  return status === 0 ? stdout.slice(0, -1) : usual;
}

/** Git has one setting for such a file, so the user's own patterns are carried over. */
function excludesFor(layout: GitLayout, hidden: string[], policy: ConfinementPolicy): string {
  const file = resolveGitPath(layout.tree, usersExcludesFile(layout));
  const own = policy.readRefusal(file) ? null : readSmallFile(file);
  const patterns = hidden.map((path) => `/${literally(relative(layout.tree, path))}`);
  return [own ?? '', ...patterns, ''].join('\n');
}

/** What to add to a command's mounts and environment. */
export function ignoreHiddenFiles(
  policy: ConfinementPolicy,
  mounts: SandboxMount[],
  environment: Environment,
  folder = OWN_FOLDER,
): { files: SandboxMount[]; variables: Environment } {
  const paths = mounts.filter(({ kind }) => kind === 'hidden-file').map(({ path }) => path);
  const inWork = paths.filter((path) => policy.writable.some((root) => liesWithin(root, path)));
  const files: SandboxMount[] = [];
  const variables: Environment = {};
  let count = Number(environment.GIT_CONFIG_COUNT) || 0;
  for (const [tree, hidden] of Map.groupBy(inWork, (path) => nearestGitTree(dirname(path)))) {
    const layout = tree && gitLayoutAt(tree);
    if (!layout) continue;
    const [excludes, config] = [`${folder}/${count}.excludes`, `${folder}/${count}.config`];
    files.push(
      { kind: 'text', path: excludes, text: excludesFor(layout, hidden, policy) },
      { kind: 'text', path: config, text: formatGitConfig([{ key: 'core.excludesFile', value: excludes }]) },
    );
    variables[`GIT_CONFIG_KEY_${count}`] = `includeIf.gitdir:${literally(layout.own)}.path`;
    variables[`GIT_CONFIG_VALUE_${count}`] = config;
    count += 1;
    variables.GIT_CONFIG_COUNT = `${count}`;
  }
  return { files, variables };
}
