import { onTestFinished } from 'vitest';
import { startHub } from '../../support/hub.ts';
import { tempDir } from '../../support/temp.ts';
import { writeFiles } from '../../worker/support/bench.ts';
import { startProvider } from '../../worker/support/provider.ts';

export const lastResult = (body) => body.messages.at(-1).content;
/** A model's reply that repeats the result of its last call. */
export const echo = (body) => lastResult(body);

/** A real hub with the session `s`, whose built-in worker talks to a scripted model. */
export async function startAgent({ script = [], files = {}, spec = {}, mode = undefined, ...options } = {}) {
  const workspace = tempDir();
  writeFiles(workspace, files);
  const provider = await startProvider(script);
  const hub = await startHub({ mock: false, ...options, env: { MODEL_API_KEY: 'sk-made-up-0123', ...options.env } });
  onTestFinished(() => hub[Symbol.asyncDispose]());
  await hub.api.session.create.mutate({ id: 's', spec: { baseUrl: provider.url, model: 'm1', workspace, ...spec } });
  if (mode) await hub.api.session.setConfirmMode.mutate({ id: 's', mode });
  const agent = {
    hub,
    provider,
    script,
    workspace,
    send: async (text = 'go') => (await hub.api.session.send.mutate({ id: 's', text })).requestId,
    /** What the model last heard, once that request has ended. */
    async heard(requestId) {
      const outcome = await hub.outcome('s', requestId);
      if (outcome.status !== 'completed') throw new Error(`${outcome.status}: ${outcome.error}`);
      return lastResult(provider.requests.at(-1).body);
    },
    /** Has the model make a call, and returns its result. */
    async use(reply) {
      script.push(reply, 'done');
      return agent.heard(await agent.send());
    },
    toolNames: () => provider.requests.at(-1).body.tools.map((tool) => tool.function.name),
  };
  return agent;
}
