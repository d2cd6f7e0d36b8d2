import { $ } from 'bun';
import { type Comparison, interleave, median, memoryMb, scratchDirectory } from './measure.ts';
import { seedDataDirectory } from './seed.ts';
import { BINARY, type Server, startHubProcess, startServer } from './servers.ts';
import { OPENCODE_OFFLINE } from './task-programs.ts';

const SETTLE_MS = 3000;

async function startAndIdle(start: () => Promise<Server>): Promise<{ startMs: number; memory: number }> {
  await using server = await start();
  await Bun.sleep(SETTLE_MS);
  return { startMs: server.startMs, memory: memoryMb(server.pid) };
}

function startOpencode(home: string): Promise<Server> {
  const command = (port: number): string[] => [
    'opencode',
    'serve',
    '--pure',
    '--hostname',
    '127.0.0.1',
    `--port=${port}`,
  ];
  return startServer(command, { path: '/global/health', cwd: home, env: { HOME: home, ...OPENCODE_OFFLINE } });
}

/** A first start: the program comes from the disk and not from the page cache, and its folder is empty. */
async function startCold(program: string, start: (folder: string) => Promise<Server>): Promise<number> {
  using folder = scratchDirectory();
  await $`sync ${program} && dd if=${program} iflag=nocache count=0`.quiet();
  await using server = await start(folder.path);
  return server.startMs;
}

export async function startup(): Promise<Comparison[]> {
  using empty = scratchDirectory();
  using full = scratchDirectory();
  using home = scratchDirectory();
  seedDataDirectory(full.path, Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`s${index}`, 1000])));
  const samples = await interleave(7, {
    empty: () => startAndIdle(() => startHubProcess(empty.path)),
    full: () => startAndIdle(() => startHubProcess(full.path)),
    opencode: () => startAndIdle(() => startOpencode(home.path)),
  });
  const cold = await interleave(7, {
    ours: () => startCold(BINARY, startHubProcess),
    opencode: () => startCold(Bun.which('opencode') ?? 'opencode', startOpencode),
  });
  const of = (name: keyof typeof samples, field: 'startMs' | 'memory'): number =>
    median(samples[name].map((sample) => sample[field]));
  const against = 'opencode serve';
  return [
    {
      name: 'Start to first HTTP answer, cold',
      unit: 'ms',
      ours: median(cold.ours),
      theirs: median(cold.opencode),
      against,
      atMost: 1 / 15,
      floor: 1 / 11,
    },
    {
      name: 'The same, warm',
      unit: 'ms',
      ours: of('empty', 'startMs'),
      theirs: of('opencode', 'startMs'),
      against,
      atMost: 1 / 15,
      floor: 1 / 32,
    },
    {
      name: 'Start with 1,000 sessions and a million entries',
      unit: 'ms',
      ours: of('full', 'startMs'),
      theirs: of('empty', 'startMs'),
      against: 'empty',
      atMost: 2,
      floor: 2.4,
    },
    {
      name: 'Idle memory',
      unit: 'MB',
      ours: of('empty', 'memory'),
      theirs: of('opencode', 'memory'),
      against,
      atMost: 1 / 4,
      floor: 0.23,
    },
  ];
}
