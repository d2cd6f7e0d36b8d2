import { type Comparison, interleave, median, memoryMb, scratchDirectory } from './measure.ts';
import { seedDataDirectory } from './seed.ts';
import { type Server, startHubProcess, startServer } from './servers.ts';

const SETTLE_MS = 3000;

async function startAndIdle(start: () => Promise<Server>): Promise<{ startMs: number; memory: number }> {
  await using server = await start();
  await Bun.sleep(SETTLE_MS);
  return { startMs: server.startMs, memory: memoryMb(server.pid) };
}

function startOpencode(home: string): Promise<Server> {
  const off = ['AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD'].map((name) => [
    `OPENCODE_DISABLE_${name}`,
    '1',
  ]);
  const command = (port: number): string[] => [
    'opencode',
    'serve',
    '--pure',
    '--hostname',
    '127.0.0.1',
    '--port',
    String(port),
  ];
  // Even with --pure it would fetch its plugin package.
  const env = { HOME: home, npm_config_offline: 'true', ...Object.fromEntries(off) };
  return startServer(command, { path: '/global/health', cwd: home, env });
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
  const of = (name: keyof typeof samples, field: 'startMs' | 'memory'): number =>
    median(samples[name].map((sample) => sample[field]));
  const against = 'opencode serve';
  return [
    {
      name: 'Start to first HTTP answer',
      unit: 'ms',
      ours: of('empty', 'startMs'),
      theirs: of('opencode', 'startMs'),
      against,
      atMost: 1 / 15,
    },
    {
      name: 'Start with 1,000 sessions and a million entries',
      unit: 'ms',
      ours: of('full', 'startMs'),
      theirs: of('empty', 'startMs'),
      against: 'empty',
      atMost: 2,
    },
    {
      name: 'Idle memory',
      unit: 'MB',
      ours: of('empty', 'memory'),
      theirs: of('opencode', 'memory'),
      against,
      atMost: 1 / 4,
    },
  ];
}
