import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { $ } from 'bun';
import { type Comparison, interleave, median, scratchDirectory, timed, waitFor } from './measure.ts';
import { startHubProcess } from './servers.ts';

const ROUNDS = 61;
const BARE = ['--unshare-all', '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', 'true'];

async function makeRepository(path: string, folders: number): Promise<void> {
  for (let index = 0; index < folders; index++) await Bun.write(join(path, `src/${index % 10}/${index}/a.ts`), 'a');
  await $`git init -q && git add -A`.cwd(path);
}

/** From the model's call of `true` to the next request, under a confined allow rule and under a full one. */
async function compare(folders: number): Promise<Omit<Comparison, 'name'>> {
  let asked = Promise.withResolvers<{ reply(response: Response): void; body: string }>();
  using model = Bun.serve({
    hostname: '127.0.0.1',
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      if (request.method === 'GET') return new Response(null, { status: 404 });
      const body = await request.text();
      return new Promise<Response>((reply) => asked.resolve({ reply, body }));
    },
  });
  using workspace = scratchDirectory();
  await makeRepository(workspace.path, folders);
  await using hub = await startHubProcess();
  const spec = { workspace: workspace.path, baseUrl: model.url.origin, model: 'instant', maxExchanges: 10 * ROUNDS };
  await hub.api.session.create.mutate({ id: 's', spec });
  await hub.api.approval.addRule.mutate({ effect: 'allow', tool: 'run_command', commandPrefix: 'true confined' });
  await hub.api.approval.addRule.mutate({
    effect: 'allow',
    tool: 'run_command',
    commandPrefix: 'true full',
    access: 'full',
  });
  await hub.api.session.send.mutate({ id: 's', text: 'Run it.' });
  await waitFor(() => asked.promise);

  const run = async (access: string): Promise<number> => {
    const { reply } = await asked.promise;
    asked = Promise.withResolvers();
    // The worker stops a model that keeps making one call.
    const input = JSON.stringify({ command: `true ${access} ${Date.now()}` });
    const call = { index: 0, id: crypto.randomUUID(), function: { name: 'run_command', arguments: input } };
    const choices = [{ index: 0, delta: { tool_calls: [call] }, finish_reason: 'tool_calls' }];
    const events = `data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n`;
    const ms = await timed(() => {
      reply(new Response(events, { headers: { 'content-type': 'text/event-stream' } }));
      return asked.promise;
    });
    const result: string = JSON.parse((await asked.promise).body).messages.at(-1).content;
    const isAsMeant = result.includes('[[exit_code]]: 0') && result.includes('[[access]]') === (access === 'confined');
    if (!isAsMeant) throw new Error(`the command did not run ${access}: ${result}`);
    return ms;
  };
  const samples = await interleave(ROUNDS, {
    confined: () => run('confined'),
    full: () => run('full'),
    bare: () => timed(() => once(spawn('bwrap', BARE, { stdio: 'ignore' }), 'exit')),
  });
  await hub.api.session.stop.mutate({ id: 's' });
  const [confined, full] = [median(samples.confined), median(samples.full)];
  const note = `the whole call took ${confined.toFixed(1)} ms confined and ${full.toFixed(1)} ms with full access`;
  return { unit: 'ms', ours: confined - full, theirs: median(samples.bare), against: 'a bare bwrap', note };
}

export async function confinement(): Promise<Comparison[]> {
  return [
    {
      name: 'Time that confinement adds to a command, with 100 folders',
      ...(await compare(100)),
      atMost: 2,
      floor: 2.3,
    },
    { name: 'The same with 2,000 folders', ...(await compare(2000)) },
  ];
}
