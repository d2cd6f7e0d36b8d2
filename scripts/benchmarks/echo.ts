import { once } from 'node:events';
import { type Comparison, interleave, median } from './measure.ts';
import { startHubProcess, startServer, TOKEN } from './servers.ts';

const KEYSTROKES = 1000;
const KEY_GAP_MS = 5;
const DRAW_MS = 1000;

/** Returns a function that types one key and resolves with the time until its echo, in microseconds. */
async function typist(socket: WebSocket, prefix: string): Promise<() => Promise<number>> {
  await Bun.sleep(DRAW_MS);
  return async () => {
    await Bun.sleep(KEY_GAP_MS);
    const echoed = Promise.withResolvers<number>();
    socket.onmessage = ({ data }) => data.includes('x') && echoed.resolve(performance.now());
    const start = performance.now();
    socket.send(Buffer.from(`${prefix}x`));
    return ((await echoed.promise) - start) * 1000;
  };
}

/** Two windows of one tmux server, each running `cat`: one seen through the hub, one through ttyd. */
export async function echo(): Promise<Comparison[]> {
  await using cleanup = new AsyncDisposableStack();
  const { api, port } = cleanup.use(await startHubProcess());
  await api.session.create.mutate({ id: 's' });
  cleanup.defer(async () => void (await api.session.delete.mutate({ id: 's' })));
  const ours = await api.terminal.create.mutate({ sessionId: 's', command: 'cat' });
  const theirs = await api.terminal.create.mutate({ sessionId: 's', command: 'cat' });
  const attach = ['sh', '-c', `exec ${theirs.attachCommand}`];
  const ttyd = cleanup.use(
    await startServer((at) => ['ttyd', '-W', '-i', '127.0.0.1', '-p', String(at), ...attach], { path: '/' }),
  );

  const viaHub = new WebSocket(`ws://127.0.0.1:${port}/terminal/${ours.id}?cols=80&rows=24&token=${TOKEN}`);
  const viaTtyd = new WebSocket(`ws://127.0.0.1:${ttyd.port}/ws`, 'tty');
  await Promise.all([once(viaHub, 'open'), once(viaTtyd, 'open')]);
  viaTtyd.send(JSON.stringify({ AuthToken: '', columns: 80, rows: 24 }));
  const samples = await interleave(KEYSTROKES, { hub: await typist(viaHub, ''), ttyd: await typist(viaTtyd, '0') });
  viaHub.close();
  viaTtyd.close();
  return [
    {
      name: 'Terminal keystroke echo',
      unit: 'µs',
      ours: median(samples.hub),
      theirs: median(samples.ttyd),
      against: 'ttyd',
      atMost: 1.2,
      floor: 1.3,
    },
  ];
}
