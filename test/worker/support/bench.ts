import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { parseToolText } from '../../../protocol/tool-text.ts';
import { launch } from '../../support/binary.ts';
import { tempDir } from '../../support/temp.ts';
import { startProvider } from './provider.ts';
import { startScriptedHub } from './scripted-hub.ts';

export const FILLS_A_JOURNAL_FILE = ' '.repeat(1024 * 1024);

function merge(base, changes) {
  if (changes?.constructor !== Object || base?.constructor !== Object) return changes;
  return { ...base, ...Object.fromEntries(Object.entries(changes).map(([key, v]) => [key, merge(base[key], v)])) };
}

export function writeFiles(root, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

/** A result's first record, with its blocks beside its fields. */
export function fieldsOf(result) {
  const [record] = parseToolText(result.output.raw) ?? [];
  if (!record) throw new Error(result.output.raw);
  return { ...record.fields, ...Object.fromEntries(record.blocks.map(({ name, body }) => [name, body])) };
}

/** A scripted hub, a strict provider, a workspace and a worker's YAML, with no worker started yet. */
export async function prepareBench({ script = [], config = {}, model = {}, files = {}, env = {}, server = {} } = {}) {
  const root = tempDir();
  const [hub, provider] = await Promise.all([startScriptedHub(), startProvider(script, server)]);
  const workspace = join(root, 'work');
  mkdirSync(workspace);
  writeFiles(workspace, files);
  const retry = { max_attempts: 2, initial_backoff_ms: 1 };
  const main = merge({ plugin: 'chat-completions', model: 'm1', endpoint: { base_url: provider.url }, retry }, model);
  const defaults = {
    driver_model: 'main',
    providers: { main },
    client: { endpoint: `${hub.url}/events?token=t`, transport: { initial_backoff_ms: 10, max_backoff_ms: 40 } },
    security: { confirmation: { endpoint: `${hub.url}/confirm?token=t` } },
    hub_remote_call: { endpoint: `${hub.url}/tools?token=t` },
    persistence: { directory: 'session' },
  };

  const bench = {
    root,
    workspace,
    hub,
    provider,
    worker: undefined,
    binary: undefined,
    configPath: join(root, 'config.yaml'),
    statePath: join(root, 'session/state/state.json'),
    journalPath: join(root, 'session/state/journal'),
    journalFiles: () =>
      readdirSync(bench.journalPath)
        .map((name) => join(bench.journalPath, name))
        .sort(),
    /** Makes the next journal file impossible to create. */
    breakJournal() {
      rmSync(bench.journalPath, { recursive: true });
      writeFileSync(bench.journalPath, '');
    },
    state: () => JSON.parse(readFileSync(bench.statePath, 'utf8')),
    read: (name) => readFileSync(join(workspace, name), 'utf8'),
    configure: (changes) => writeFileSync(bench.configPath, stringify(merge(merge(defaults, config), changes))),
    launch(more = {}) {
      const args = ['worker', '--config', bench.configPath, '--session', 'garden'];
      const worker = launch(args, { binary: bench.binary, cwd: workspace, env: { ...env, ...more } });
      onTestFinished(() => worker[Symbol.asyncDispose]());
      return worker;
    },
    /** Returns the status in the worker's `ready`. */
    async start(more = {}) {
      const from = hub.events.length;
      bench.worker = bench.launch(more);
      const ready = await hub.event('ready', undefined, from);
      if (hub.greeting()) await hub.event('status', (each) => each.worker_id === ready.worker_id, from);
      return ready.data;
    },
    /** `kill -9`, then a new worker. */
    async restart() {
      await bench.worker[Symbol.asyncDispose]();
      return bench.start();
    },
    /** Has the model make these calls in one response, and returns their results. */
    async use(...replies) {
      script.push({ calls: replies.flatMap((reply) => reply.calls) }, 'done');
      const run = await hub.run();
      if (run.status !== 'completed') throw new Error(run.error);
      return run.results;
    },
    useOne: async (reply) => fieldsOf((await bench.use(reply))[0]),
  };
  bench.configure({});
  return bench;
}

export async function startBench(options = {}) {
  const bench = await prepareBench(options);
  await bench.start();
  return bench;
}
