import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Comparison, interleave, median, scratchDirectory, timed, waitFor } from './measure.ts';
import { startHubProcess } from './servers.ts';

const [EARLY, LATE] = [100, 1000];
/** Exchanges on each side of the two points whose median is taken. */
const SPREAD = 20;
const WAKE_ROUNDS = 9;

/** Bytes given to `write`, which sockets do not use. */
function bytesWritten(pid: number): number {
  return Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, 'utf8'))?.[1]);
}

/** One long run against a model that answers at once, each time with a call that needs no approval. */
export async function exchanges(): Promise<Comparison[]> {
  const requests: { at: number; bytes: number; written: number }[] = [];
  let watched: number | undefined;
  using model = Bun.serve({
    hostname: '127.0.0.1',
    port: 0,
    async fetch(request) {
      if (request.method === 'GET') return new Response(null, { status: 404 });
      const bytes = (await request.arrayBuffer()).byteLength;
      const count = requests.push({ bytes, at: performance.now(), written: watched ? bytesWritten(watched) : 0 });
      const isLast = count > LATE + SPREAD;
      // The worker stops a model that keeps making one call.
      const input = JSON.stringify({ path: `${'./'.repeat(count % 10)}notes.txt` });
      const call = { index: 0, id: `c${count}`, function: { name: 'read_text', arguments: input } };
      const choice = isLast
        ? { delta: { content: 'done' }, finish_reason: 'stop' }
        : { delta: { tool_calls: [call] }, finish_reason: 'tool_calls' };
      const body = `data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\ndata: [DONE]\n\n`;
      return new Response(body, { headers: { 'content-type': 'text/event-stream' } });
    },
  });
  using workspace = scratchDirectory();
  await Bun.write(join(workspace.path, 'notes.txt'), 'A line of a small source file.\n'.repeat(10));
  await using hub = await startHubProcess();
  const spec = { workspace: workspace.path, baseUrl: model.url.origin, model: 'instant', maxExchanges: 2 * LATE };
  await hub.api.session.create.mutate({ id: 's', spec });
  await hub.api.session.start.mutate({ id: 's' });
  watched = (await waitFor(async () => (await hub.api.session.get.query({ id: 's' })).process?.pid)) ?? undefined;
  await hub.api.session.send.mutate({ id: 's', text: 'Read the notes.' });
  await waitFor(() => requests.length > LATE + SPREAD, 50);
  watched = undefined;
  await hub.api.session.stop.mutate({ id: 's' });
  const snapshot = statSync(join(hub.dataDir, 'sessions/s/state/state.json')).size;

  const untilAsked = async (id: string): Promise<number> => {
    const before = requests.length;
    const ms = await timed(async () => {
      await hub.api.session.start.mutate({ id });
      await hub.api.session.send.mutate({ id, text: 'Go on.' });
      await waitFor(() => requests.length > before, 1);
    });
    await hub.api.session.stop.mutate({ id });
    return ms;
  };
  const starts = await interleave(WAKE_ROUNDS, {
    woken: () => untilAsked('s'),
    async fresh() {
      const id = `new-${requests.length}`;
      await hub.api.session.create.mutate({ id, spec });
      return untilAsked(id);
    },
  });

  const gaps = requests.map(({ at }, index) => at - (requests[index - 1]?.at ?? at));
  const around = (point: number): number => median(gaps.slice(point - SPREAD, point + SPREAD));
  const kilobytes = (bytes = 0): string => `${Math.round(bytes / 1024)} KB`;
  const writtenAround = (point: number): number =>
    ((requests[point + SPREAD]?.written ?? 0) - (requests[point - SPREAD]?.written ?? 0)) / (2 * SPREAD);
  return [
    {
      name: 'Built-in worker, written to disk per exchange at 400 exchanges',
      ...{ unit: 'B', ours: writtenAround(400), theirs: writtenAround(40), against: 'at 40', atMost: 1.5, floor: 1.1 },
    },
    {
      name: 'Built-in worker, from start to model request with 1,000 exchanges saved',
      ...{ unit: 'ms', ours: median(starts.woken), theirs: median(starts.fresh), against: 'a new session' },
    },
    {
      name: 'Built-in worker, time per exchange at 1,000 exchanges',
      ...{ unit: 'ms', ours: around(LATE), theirs: around(EARLY), against: 'at 100' },
      note: `the request grew from ${kilobytes(requests[EARLY]?.bytes)} to ${kilobytes(requests[LATE]?.bytes)}, and the snapshot to ${kilobytes(snapshot)}`,
    },
  ];
}
