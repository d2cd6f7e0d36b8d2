import { type Comparison, interleave, median, watchLoad } from './measure.ts';
import { startHubProcess, startRelay } from './servers.ts';
import { dialRaw, eventFrame, hubTarget, marksIn, relayTarget, type Target, textFrame } from './traffic.ts';

const EVENTS = 200_000;
const CHUNK = 500;
/** Events sent and not yet seen by the subscriber. */
const WINDOW = 8000;
/** Enough to hold any one event as it is delivered. */
const TAIL_BYTES = 1200;

type Sample = { rate: number; load: number; server: number };

async function pump({ workers: [worker], subscription }: Target, pid: number): Promise<Sample> {
  if (!worker) throw new Error('no worker');
  const chunks = Array.from({ length: EVENTS / CHUNK }, (_, chunk) =>
    Buffer.concat(
      Array.from({ length: CHUNK }, (_, at) => eventFrame(worker.id, chunk * CHUNK + at + 1, chunk * CHUNK + at + 1)),
    ),
  );
  const socket = await dialRaw(worker.events);
  const subscriber = await dialRaw(subscription.url);
  subscriber.write(Buffer.concat(subscription.requests.map(textFrame)));
  const received = Buffer.alloc(EVENTS * TAIL_BYTES, 1);
  let length = 0;
  const done = Promise.withResolvers<void>();
  let sent = 0;
  const fill = (seen: number): void => {
    for (; sent < EVENTS && sent - seen < WINDOW; sent += CHUNK) socket.write(chunks[sent / CHUNK] ?? '');
  };
  // Reading each frame would make this process slower than the relay, so it only copies bytes and checks them later.
  subscriber.on('data', (bytes: Buffer) => {
    length += bytes.copy(received, length);
    const seen = marksIn(received.toString('latin1', Math.max(0, length - TAIL_BYTES), length)).at(-1) ?? 0;
    if (seen === EVENTS) done.resolve();
    else fill(seen);
  });
  const [start, ownLoad, serverLoad] = [performance.now(), watchLoad(process.pid), watchLoad(pid)];
  fill(0);
  await done.promise;
  const sample = { rate: EVENTS / ((performance.now() - start) / 1000), load: ownLoad(), server: serverLoad() };
  socket.destroy();
  subscriber.destroy();
  const marks = marksIn(received.toString('latin1', 0, length));
  if (marks.length !== EVENTS || marks.some((mark, index) => mark !== index + 1))
    throw new Error('events were lost or reordered');
  return sample;
}

export async function throughput(): Promise<Comparison[]> {
  const samples = await interleave(5, {
    async hub() {
      await using server = await startHubProcess();
      return await pump(await hubTarget(server, 1), server.pid);
    },
    async relay() {
      await using server = await startRelay();
      return await pump(relayTarget(server, 1), server.pid);
    },
  });
  const of = (name: keyof typeof samples, field: keyof Sample): number =>
    median(samples[name].map((sample) => sample[field]));
  const busy = (name: keyof typeof samples): string =>
    `the ${name} used ${Math.round(of(name, 'server') * 100)}% of a core and the load ${Math.round(of(name, 'load') * 100)}%`;
  return [
    {
      name: '1 KB events, worker to disk to subscriber',
      unit: 'events/s',
      ours: of('hub', 'rate'),
      theirs: of('relay', 'rate'),
      against: 'storing relay',
      atLeast: 0.8,
      floor: 0.68,
      note: `none lost; ${busy('hub')}; ${busy('relay')}`,
    },
  ];
}
