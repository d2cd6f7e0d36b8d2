import { statSync } from 'node:fs';
import { join } from 'node:path';
import { type Comparison, median, scratchDirectory } from './measure.ts';
import { startHub } from './servers.ts';

const [EARLY, LATE] = [100, 1000];
/** Exchanges on each side of the two points whose median is taken. */
const SPREAD = 20;

/** One long run against a model that answers at once, each time with a call that needs no approval. */
export async function exchanges(): Promise<Comparison[]> {
  const requests: { at: number; bytes: number }[] = [];
  const finished = Promise.withResolvers<void>();
  using model = Bun.serve({
    hostname: '127.0.0.1',
    port: 0,
    async fetch(request) {
      const count = requests.push({ bytes: (await request.arrayBuffer()).byteLength, at: performance.now() });
      const isLast = count > LATE + SPREAD;
      if (isLast) finished.resolve();
      const call = { index: 0, id: `c${count}`, function: { name: 'read_text', arguments: '{"path":"notes.txt"}' } };
      const choice = isLast
        ? { delta: { content: 'done' }, finish_reason: 'stop' }
        : { delta: { tool_calls: [call] }, finish_reason: 'tool_calls' };
      const body = `data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\ndata: [DONE]\n\n`;
      return new Response(body, { headers: { 'content-type': 'text/event-stream' } });
    },
  });
  using workspace = scratchDirectory();
  await Bun.write(join(workspace.path, 'notes.txt'), 'A line of a small source file.\n'.repeat(10));
  await using hub = await startHub();
  const spec = { workspace: workspace.path, baseUrl: model.url.origin, model: 'instant', maxExchanges: 2 * LATE };
  await hub.api.session.create.mutate({ id: 's', spec });
  await hub.api.session.start.mutate({ id: 's' });
  await hub.api.session.send.mutate({ id: 's', text: 'Read the notes.' });
  await finished.promise;

  const gaps = requests.map(({ at }, index) => at - (requests[index - 1]?.at ?? at));
  const around = (point: number): number => median(gaps.slice(point - SPREAD, point + SPREAD));
  const kilobytes = (bytes = 0): string => `${Math.round(bytes / 1024)} KB`;
  const snapshot = statSync(join(hub.dataDir, 'sessions/s/state/state.json')).size;
  return [
    {
      name: 'Built-in worker, time per exchange at 1,000 exchanges',
      ...{ unit: 'ms', ours: around(LATE), theirs: around(EARLY), against: 'at 100' },
      note: `the request grew from ${kilobytes(requests[EARLY]?.bytes)} to ${kilobytes(requests[LATE]?.bytes)}, and the snapshot to ${kilobytes(snapshot)}`,
    },
  ];
}
