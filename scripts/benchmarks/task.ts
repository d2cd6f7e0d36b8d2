/** One scripted task from start to exit, through `simplex-hub run` and the other agents' command lines. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { $ } from 'bun';
import { root } from '../compile.ts';
import { type Comparison, interleave, median, scratchDirectory } from './measure.ts';
import { auto, claude, codex, opencode, type Program, plain } from './task-programs.ts';

const CALLS = 30;
const STEPS = Array.from({ length: CALLS }, (_, index) => `step ${index + 1}`);
const PEERS = { claude: 'claude -p', codex: 'codex exec', opencode: 'opencode run' } as const;

type Model = Disposable & { url: string; script: object[]; requests: object[] };
type Bench = { model: Model; folder: string };
type Sample = { ms: number; peakMb: number };

/** The proportional memory of a process and all below it. One that ends meanwhile counts for nothing. */
function treePssMb(pid: number, parentsCommand = ''): number {
  try {
    const command = readFileSync(`/proc/${pid}/cmdline`, 'latin1');
    // Until it runs its own program, a child reports its parent's memory a second time.
    if (command === parentsCommand) return 0;
    const own = Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1] ?? 0) / 1024;
    const children = readdirSync(`/proc/${pid}/task`).flatMap(
      (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').match(/\d+/g) ?? [],
    );
    return children.reduce((sum, child) => sum + treePssMb(Number(child), command), own);
  } catch {
    return 0;
  }
}

async function makeRepository(path: string): Promise<void> {
  for (let index = 0; index < 200; index++)
    await Bun.write(join(path, `src/${index % 20}/${index}.ts`), `// ${index}\n`);
  await $`git init -q -b main && git config user.name User && git config user.email user@example.com`.cwd(path);
  await $`git add -A && git commit -qm Begin`.cwd(path);
}

/** Each program keeps its home folder from round to round, as a user's would. */
async function runTask({ model, folder }: Bench, make: (url: string) => Program, weigh: boolean): Promise<Sample> {
  const { command, env, files = {}, shell, branch } = make(model.url);
  const [home, cwd] = [join(folder, make.name), join(folder, 'repository')];
  for (const [name, content] of Object.entries({ '.profile': '', ...files }))
    await Bun.write(join(home, name), content);
  await $`git clean -qfd`.cwd(cwd);
  model.requests.length = 0;
  model.script.splice(0, Infinity, ...STEPS.map((step) => shell(`echo ${step} >> steps.txt`)));

  const start = performance.now();
  const environment = { PATH: process.env.PATH, HOME: home, SHELL: '/bin/bash', PWD: cwd, LANG: 'C.UTF-8', ...env };
  const child = Bun.spawn(command, { cwd, env: environment, stdio: ['ignore', 'pipe', 'pipe'], timeout: 120_000 });
  let peakMb = 0;
  const sampler = weigh ? setInterval(() => (peakMb = Math.max(peakMb, treePssMb(child.pid))), 5) : undefined;
  const [answer, errors, code] = await Promise.all([text(child.stdout), text(child.stderr), child.exited]);
  const ms = performance.now() - start;
  clearInterval(sampler);

  const written = await (branch ? $`git show ${branch}:steps.txt` : $`cat steps.txt`).cwd(cwd).nothrow().text();
  if (code !== 0 || !answer.includes('All done.') || written !== `${STEPS.join('\n')}\n`)
    throw new Error(`${make.name} did not do the task (exit code ${code}):\n${answer}\n${errors}`);
  return { ms, peakMb };
}

export async function task(): Promise<Comparison[]> {
  const { startModel } = await import(join(root, 'test/agents/support/model.ts'));
  using model: Model = await startModel();
  using scratch = scratchDirectory();
  const bench = { model, folder: scratch.path };
  await makeRepository(join(scratch.path, 'repository'));
  const rounds = (count: number, weigh: boolean) =>
    interleave(count, {
      plain: () => runTask(bench, plain, weigh),
      auto: () => runTask(bench, auto, weigh),
      claude: () => runTask(bench, claude, weigh),
      codex: () => runTask(bench, codex, weigh),
      opencode: () => runTask(bench, opencode, weigh),
    });
  // A first run also fills its home folder. Reading memory slows a process, so those rounds are not timed.
  await rounds(1, false);
  const [timed, weighed] = [await rounds(7, false), await rounds(3, true)];
  const ms = (name: keyof typeof timed): number => median(timed[name].map((sample) => sample.ms));
  const mb = (name: keyof typeof timed): number => median(weighed[name].map((sample) => sample.peakMb));

  const againstBest = (of: typeof ms): Pick<Comparison, 'ours' | 'theirs' | 'against' | 'note'> => {
    const peers = Object.entries(PEERS).map(([name, label]) => ({ label, value: of(name as keyof typeof PEERS) }));
    const best = peers.reduce((a, b) => (b.value < a.value ? b : a));
    const note = peers.map(({ label, value }) => `${label}: ${value.toFixed(0)}`).join(', ');
    return { ours: of('plain'), theirs: best.value, against: best.label, note };
  };
  return [
    { name: `A task of ${CALLS} shell calls`, unit: 'ms', ...againstBest(ms), atMost: 0.25, floor: 0.48 },
    { name: 'Its peak memory, all processes (PSS)', unit: 'MB', ...againstBest(mb), atMost: 0.6, floor: 0.6 },
    {
      name: 'The same task in Auto mode with a checkout',
      ...{ unit: 'ms', ours: ms('auto'), theirs: ms('plain'), against: 'our plain run', atMost: 4, floor: 3.5 },
      note: `its peak memory was ${mb('auto').toFixed(0)} MB`,
    },
  ];
}
