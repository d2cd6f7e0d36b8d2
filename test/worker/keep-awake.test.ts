import { expect, test } from 'vitest';
import { isRunning, until } from '../support/hub.ts';
import { startAgentBench } from './support/acp.ts';
import { prepareBench, startBench } from './support/bench.ts';
import { command } from './support/provider.ts';

const reason = async (hub) => (await hub.status()).keep_awake;

async function end(pid) {
  process.kill(Number(pid), 'SIGKILL');
  await until(() => !isRunning(pid));
}

test.each(['sleep 600', 'setsid sleep 600', 'env -i sleep 600'])(
  '%s & keeps the worker awake while it runs',
  async (text) => {
    const bench = await startBench();
    expect(await reason(bench.hub)).toBe(null);
    const { stdout } = await bench.useOne(command(`${text} & echo $!`));
    expect(await reason(bench.hub)).toMatch(/background process/);
    await end(stdout.trim());
    expect(await reason(bench.hub)).toBe(null);
  },
);

test.each([{ enabled: false }, { restore: 'never' }])('persistence %o keeps the worker awake', async (persistence) => {
  const bench = await prepareBench({ config: { persistence } });
  expect((await bench.start()).keep_awake).toMatch(/conversation/);
});

test('an agent that cannot load its session stays awake once it has been told something', async () => {
  const { hub } = await startAgentBench();
  expect(await reason(hub)).toBe(null);
  await hub.run(`say('hello')`);
  expect(await reason(hub)).toMatch(/cannot load/);
});

test('an agent that can load its session stays awake only for a process that it started', async () => {
  const { hub, agent } = await startAgentBench({ capabilities: { loadSession: true } });
  await hub.run(`say('hello')`);
  expect(await reason(hub)).toBe(null);
  await hub.run('stray()');
  expect(await reason(hub)).toMatch(/still running/);
  await end(agent.running()[1]);
  expect(await reason(hub)).toBe(null);
});
