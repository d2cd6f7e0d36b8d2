import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isRunning, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { command, startProvider } from '../worker/support/provider.ts';

/** Calls about one session's queue, which outlast restarts of the hub. */
export function queueOf(hub, id) {
  const request = (requestId) => hub.api.session.request.query({ id, requestId });
  return {
    request,
    send: async (text, more = {}) => (await hub.api.session.send.mutate({ id, text, ...more })).requestId,
    states: async () => (await hub.session(id)).requests.map(({ state }) => state),
    inState: (requestId, state) =>
      until(async () => {
        const found = await request(requestId);
        return found.state === state && found;
      }, `a request of ${id} to be ${state}`),
    inputs: async () =>
      (await hub.entries(id)).filter(({ kind }) => kind === 'input').map(({ content }) => content[0].raw),
    async killWorker(signal = 'SIGKILL', pid = undefined) {
      const victim = pid ?? (await hub.session(id)).process.pid;
      process.kill(victim, signal);
      await until(() => !isRunning(victim), 'the worker to end');
    },
  };
}

/** A session of the built-in agent that has never been started, on a scripted model and in Approve mode. */
export async function createAgent(hub, id, script, spec = {}) {
  const workspace = spec.workspace ?? tempDir();
  const provider = await startProvider(script);
  await hub.api.session.create.mutate({ id, spec: { workspace, baseUrl: provider.url, model: 'm', ...spec } });
  await hub.api.session.setConfirmMode.mutate({ id, mode: 'approve' });
  return {
    ...queueOf(hub, id),
    provider,
    workspace,
    read: (name) => readFileSync(join(workspace, name), 'utf8'),
    atGate: () => until(() => existsSync(join(workspace, 'waiting')), 'the command to start'),
    openGate: () => writeFileSync(join(workspace, 'open'), ''),
    /** The user's messages in the model's latest request. */
    heard: () =>
      provider.requests
        .at(-1)
        .body.messages.filter(({ role }) => role === 'user')
        .map(({ content }) => content),
  };
}

/** A command that runs until the test lets it end. */
export const gate = () => command('touch waiting; until [ -e open ]; do sleep 0.02; done; echo through');
