import { type Comparison, memoryMb, waitFor } from './measure.ts';
import { startHubProcess } from './servers.ts';
import { dialRaw, eventFrame, hubTarget, marksIn, openSocket } from './traffic.ts';

const WORKERS = 5000;
const EVENTS_EACH = 10;
/** Workers that send at the same moment, and sessions that one client follows. */
const GROUP = 1000;
const MEMORY_LIMIT_MB = 500;

/** Every worker stays connected and sends events, and a client follows each. */
export async function connected(): Promise<Comparison[]> {
  await using hub = await startHubProcess();
  using sockets = new DisposableStack();
  const { workers, subscription } = await hubTarget(hub, WORKERS);
  let received = 0;
  const groups = [];
  for (let first = 0; first < WORKERS; first += GROUP) {
    const subscriber = sockets.adopt(await openSocket(subscription.url), (socket) => socket.close());
    subscriber.onmessage = ({ data }) => {
      received += marksIn(data).length;
    };
    for (const request of subscription.requests.slice(first, first + GROUP)) subscriber.send(request);
    const dialling = workers.slice(first, first + GROUP).map(async ({ id, events }) => {
      return { id, socket: sockets.adopt(await dialRaw(events), (socket) => socket.destroy()) };
    });
    groups.push(await Promise.all(dialling));
  }
  let sent = 0;
  for (let sequence = 1; sequence <= EVENTS_EACH; sequence++) {
    for (const group of groups) {
      for (const { id, socket } of group) socket.write(eventFrame(id, sequence, ++sent));
      await waitFor(() => received === sent);
    }
  }
  const live = (await hub.api.session.list.query()).filter((session) => session.connected);
  if (live.length !== WORKERS) throw new Error(`${live.length} of ${WORKERS} workers are connected`);
  return [
    {
      name: '5,000 connected workers: peak memory',
      unit: 'MB',
      ours: memoryMb(hub.pid, 'VmHWM'),
      theirs: MEMORY_LIMIT_MB,
      against: 'limit',
      atMost: 1,
      floor: 0.8,
    },
  ];
}
