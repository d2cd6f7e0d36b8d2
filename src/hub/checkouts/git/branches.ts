import { liesWithin } from '../../../system/lies-within.ts';
import type { GitDirectory } from './runner.ts';

/** The tips of local branches by name. `filters` are options of `git for-each-ref`. */
export async function branchesOf(git: GitDirectory, ...filters: string[]): Promise<Map<string, string>> {
  const listed = await git.text([
    'for-each-ref',
    '--format=%(refname:lstrip=2) %(objectname)',
    ...filters,
    'refs/heads',
  ]);
  const rows = listed.split('\n').filter(Boolean);
  return new Map(rows.map((row) => row.split(' ')).map(([name = '', commit = '']) => [name, commit]));
}

/** The branch that has this name, or would need a folder or a file of that name. */
export function rivalBranch(branches: string[], name: string): string | undefined {
  return branches.find((other) => liesWithin(other, name) || liesWithin(name, other));
}

export function freeBranchName(branches: string[], wanted: string): string {
  const stem = branches.some((other) => wanted.startsWith(`${other}/`)) ? wanted.replaceAll('/', '-') : wanted;
  let name = stem;
  for (let count = 2; rivalBranch(branches, name); count++) name = `${stem}-${count}`;
  return name;
}
