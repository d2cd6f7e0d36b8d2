import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Comparison, interleave, median, scratchDirectory, timed } from './measure.ts';
import { startHubProcess } from './servers.ts';

const FILES = 10_000;
const EDITED = 10;
/** Git reads again every file that was written in the same second as its index. */
const RACY_MS = 1100;

const nameOf = (index: number): string => `src/${index % 20}/${index % 400}/${index}.ts`;

function git(cwd: string, ...args: string[]): void {
  const settings = ['user.name=Bench', 'user.email=bench@example.com', 'gc.auto=0'].flatMap((each) => ['-c', each]);
  execFileSync('git', [...settings, ...args], { cwd, stdio: 'ignore' });
}

export function seedRepository(root: string, files: number = FILES): void {
  for (let index = 0; index < files; index++) {
    const path = join(root, nameOf(index));
    mkdirSync(join(path, '..'), { recursive: true });
    writeFileSync(path, `export const value${index} = ${index};\n`.repeat(60));
  }
  git(root, 'init', '-q');
  git(root, 'add', '.');
  git(root, 'commit', '-qm', 'Start');
  git(root, 'repack', '-adq');
}

function edit(root: string): void {
  for (let index = 0; index < EDITED; index++) appendFileSync(join(root, nameOf(index * 997)), '// more\n');
}

export async function checkouts(): Promise<Comparison[]> {
  using repository = scratchDirectory();
  using trees = scratchDirectory();
  await using hub = await startHubProcess();
  const { session, changes } = hub.api;
  const workspace = repository.path;
  seedRepository(workspace);
  await Bun.sleep(RACY_MS);
  git(workspace, 'status');

  let round = 0;
  const made = await interleave(7, {
    ours: () => timed(() => session.create.mutate({ id: `s${++round}`, spec: { workspace, checkout: true } })),
    theirs: () => timed(() => git(workspace, 'worktree', 'add', '-qb', `w${round}`, join(trees.path, `w${round}`))),
  });

  const clone = (await session.get.query({ id: 's1' })).checkout?.path ?? '';
  await session.create.mutate({ id: 'here', spec: { workspace } });
  const first = await timed(() => changes.list.query({ id: 'here' }));
  const checkpoint = async (id: string, root: string | null): Promise<number> => {
    if (root) edit(root);
    const took = await timed(() => changes.list.query({ id }));
    await changes.checkpoints.query({ id });
    return took;
  };
  const taken = await interleave(31, {
    edited: () => checkpoint('s1', clone),
    unchanged: () => checkpoint('s2', null),
    inPlace: () => checkpoint('here', workspace),
    status: () => timed(() => git(workspace, 'status')),
  });

  const status = { unit: 'ms', theirs: median(taken.status), against: 'git status' };
  const worktree = { unit: 'ms', theirs: median(made.theirs), against: 'git worktree add' };
  return [
    { name: 'A checkout of 10,000 files', ours: median(made.ours), ...worktree, atMost: 1.5, floor: 1.2 },
    {
      name: `A checkpoint of it, ${EDITED} files edited`,
      ours: median(taken.edited),
      ...status,
      atMost: 5,
      floor: 4.5,
    },
    { name: 'The same, none edited', ours: median(taken.unchanged), ...status, atMost: 5, floor: 1.6 },
    { name: `The same in place, ${EDITED} edited`, ours: median(taken.inPlace), ...status, atMost: 5, floor: 4.2 },
    { name: "A session's first checkpoint in place", ours: first, ...status },
  ];
}
