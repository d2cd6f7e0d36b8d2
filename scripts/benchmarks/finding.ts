import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import { $ } from 'bun';
import { type Comparison, interleave, median, scratchDirectory, timed } from './measure.ts';
import { startHubProcess } from './servers.ts';

const FILES_PER_FOLDER = 30;
const FILLER = 'export const value = compute(first, second); // an ordinary line\n'.repeat(30);

function makeFiles(root: string, count: number): void {
  for (let index = 0; index < count; index++) {
    const number = Math.floor(index / FILES_PER_FOLDER);
    const folder = join(root, `src/${number % 30}/${number}`);
    if (index % FILES_PER_FOLDER === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${index}.ts`), index % (count / 20) === 0 ? `${FILLER}pelican\n` : FILLER);
  }
  writeFileSync(join(root, '.gitignore'), '*.log\nbuild/\n');
}

/** From the model's call to its next request, against the same ripgrep by itself. */
async function compare(
  files: number,
  rounds: number,
  bounds?: Pick<Comparison, 'atMost' | 'floor'>,
): Promise<Comparison[]> {
  let asked = Promise.withResolvers<{ reply(response: Response): void; body: string }>();
  using model = Bun.serve({
    hostname: '127.0.0.1',
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      if (request.method !== 'POST') return new Response(null, { status: 404 });
      const body = await request.text();
      return new Promise<Response>((reply) => asked.resolve({ reply, body }));
    },
  });
  using workspace = scratchDirectory();
  makeFiles(workspace.path, files);
  await $`git init -q`.cwd(workspace.path);
  using data = scratchDirectory();
  writeFileSync(join(data.path, 'hub.config.jsonc'), JSON.stringify({ checkpoints: { inPlace: false } }));
  await using hub = await startHubProcess(data.path);
  const spec = { workspace: workspace.path, baseUrl: model.url.origin, model: 'instant' };
  await hub.api.session.create.mutate({ id: 's', spec });

  /** A run of its own for each, since a model that repeats a call is stopped. */
  async function use(name: string, input: object, expected: string): Promise<number> {
    const answer = async (delta: object, finish_reason: string): Promise<void> => {
      const { reply } = await asked.promise;
      asked = Promise.withResolvers();
      const events = `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\ndata: [DONE]\n\n`;
      reply(new Response(events, { headers: { 'content-type': 'text/event-stream' } }));
    };
    await hub.api.session.send.mutate({ id: 's', text: 'Find it.' });
    await asked.promise;
    const call = { index: 0, id: crypto.randomUUID(), function: { name, arguments: JSON.stringify(input) } };
    const ms = await timed(() => answer({ tool_calls: [call] }, 'tool_calls').then(() => asked.promise));
    const result: string = JSON.parse((await asked.promise).body).messages.at(-1).content;
    if (!result.includes(expected)) throw new Error(`${name} did not give ${expected}: ${result.slice(0, 500)}`);
    await answer({ content: 'Found.' }, 'stop');
    return ms;
  }
  const bare = (...args: string[]): Promise<number> =>
    timed(() => new Response(Bun.spawn([rgPath, ...args, '.'], { cwd: workspace.path }).stdout).bytes());
  const samples = await interleave(rounds, {
    search: () => use('search_text', { pattern: 'pel+ican' }, '[[match_count]]: 20\n'),
    bareSearch: () => bare('-n', 'pel+ican'),
    list: () => use('list_files', {}, '[[file_count]]: 1000\n'),
    bareList: () => bare('--files'),
  });
  await hub.api.session.stop.mutate({ id: 's' });
  const among = `${files.toLocaleString('en')} files`;
  const row = (name: string, ours: number[], theirs: number[], against: string): Comparison => ({
    ...{ name: `${name} ${among}`, unit: 'ms', against, ...bounds },
    ...{ ours: median(ours), theirs: median(theirs) },
  });
  return [
    row('search_text in', samples.search, samples.bareSearch, 'rg -n'),
    row('list_files of', samples.list, samples.bareList, 'rg --files'),
  ];
}

export async function finding(): Promise<Comparison[]> {
  return [...(await compare(30_000, 9, { atMost: 3, floor: 2.2 })), ...(await compare(300_000, 3))];
}
