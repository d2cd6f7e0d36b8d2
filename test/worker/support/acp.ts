import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { isRunning } from '../../support/hub.ts';
import { tempDir } from '../../support/temp.ts';
import { prepareBench } from './bench.ts';

const SCRIPT = fileURLToPath(new URL('acp-agent.js', import.meta.url));

/** The command of a scripted agent, and what its processes have been sent. */
export function scriptedAgent(settings = {}, folder = tempDir()) {
  const log = join(folder, 'agent log');
  const facts = () =>
    readFileSync(log, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  return {
    command: [process.execPath, SCRIPT, log, JSON.stringify(settings)],
    methods: () => facts().flatMap(({ method }) => method ?? []),
    sent: (method) => facts().flatMap((fact) => (fact.method === method ? [fact.params] : [])),
    running: () => facts().flatMap(({ pid }) => (pid && isRunning(pid) ? [pid] : [])),
    expectGone() {
      return expect.poll(this.running).toEqual([]);
    },
  };
}

export async function prepareAgentBench(settings = {}, acp = {}, env = {}) {
  const agent = scriptedAgent(settings);
  const config = { driver_model: undefined, providers: undefined, acp: { command: agent.command, ...acp } };
  return Object.assign(await prepareBench({ config, env }), { agent });
}

export async function startAgentBench(settings = {}, acp = {}, env = {}) {
  const bench = await prepareAgentBench(settings, acp, env);
  return Object.assign(bench, { ready: await bench.start() });
}

const select = (id, category, values) => ({
  id,
  name: id,
  category,
  type: 'select',
  currentValue: values[0],
  options: values.map((value) => ({ value, name: value })),
});

export const WITH_MODELS = {
  session: {
    configOptions: [
      select('llm', 'model', ['small', 'large']),
      select('effort', 'thought_level', ['low', 'high']),
      select('mode', 'mode', ['ask', 'never-ask']),
    ],
  },
};
