import { once } from 'node:events';
import { type Comparison, interleave, median, memoryMb, percentile, waitFor, watchLoad } from './measure.ts';
import { startHubProcess, startRelay } from './servers.ts';
import { dialRaw, eventFrame, hubTarget, marksIn, openSocket, relayTarget, type Target } from './traffic.ts';

const WORKERS = 1000;
const RATE = 5000;
const WARM_UP_SECONDS = 3;
const SECONDS = 10;
const APPROVAL_GAP_MS = 20;
const MEMORY_LIMIT_MB = 200;

type Sample = { delivery: number; approval: number; memory: number; load: number };
/** Approves whatever prompts a subscriber's message shows. */
type Approver = (message: string, subscriber: WebSocket) => void;

const relayApprover: Approver = (message, subscriber) => {
  if (message.startsWith('{"type":"confirmation_request"')) subscriber.send(JSON.parse(message).data.confirmation_id);
};

const hubApprover: Approver = (message, subscriber) => {
  if (!message.startsWith('{"id":"approvals"')) return;
  for (const { id } of JSON.parse(message).result.data ?? []) {
    subscriber.send(
      JSON.stringify({
        id,
        method: 'mutation',
        params: { path: 'approval.decide', input: { id, decision: 'approved' } },
      }),
    );
  }
};

/** From a worker's question to the answer of a subscriber who approves at once. */
async function approvalDelay(worker: Target['workers'][number], name: string): Promise<number> {
  const socket = await openSocket(worker.confirm(name));
  const ids = {
    worker_id: '6f1c0a52-7d0e-4c5b-9a41-0d3f5e7b2c19',
    session_id: worker.id,
    run_id: 'r',
    confirmation_id: name,
  };
  const call = { id: 'c1', name: 'run_command', arguments: { command: 'make test' } };
  const start = performance.now();
  socket.send(JSON.stringify({ type: 'confirmation_request', data: { ...ids, call } }));
  const [{ data }] = await once(socket, 'message');
  if (!data.includes('approved')) throw new Error(`not approved: ${data}`);
  socket.close(1000);
  return performance.now() - start;
}

async function drive({ workers, subscription }: Target, approve: Approver, pid: number): Promise<Sample> {
  const total = RATE * (WARM_UP_SECONDS + SECONDS);
  const frames = Array.from({ length: total }, (_, mark) =>
    eventFrame(`s${mark % WORKERS}`, 1 + Math.floor(mark / WORKERS), mark),
  );
  const subscriber = await openSocket(subscription.url);
  for (const request of subscription.requests) subscriber.send(request);
  const sockets = await Promise.all(workers.map(({ events }) => dialRaw(events)));
  const sentAt = new Float64Array(total);
  const delays = new Float64Array(total);
  let [sent, received] = [0, 0];
  subscriber.onmessage = ({ data }) => {
    const now = performance.now();
    for (const mark of marksIn(data)) {
      delays[mark] = now - (sentAt[mark] ?? 0);
      received++;
    }
    approve(data, subscriber);
  };
  Bun.gc(true);

  const [start, ownLoad] = [performance.now(), watchLoad(process.pid)];
  const pacer = setInterval(() => {
    for (const due = Math.min(total, ((performance.now() - start) * RATE) / 1000); sent < due; sent++) {
      sentAt[sent] = performance.now();
      sockets[sent % WORKERS]?.write(frames[sent] ?? '');
    }
  }, 1);
  const approvals: number[] = [];
  await waitFor(() => received >= WORKERS);
  for (let count = 0; sent < total; await Bun.sleep(APPROVAL_GAP_MS)) {
    const worker = workers[count++ % WORKERS];
    const delay = worker && (await approvalDelay(worker, `c${count}`));
    if (delay && sent > RATE * WARM_UP_SECONDS) approvals.push(delay);
  }
  clearInterval(pacer);
  await waitFor(() => received === total);
  const sample = {
    delivery: percentile([...delays.subarray(RATE * WARM_UP_SECONDS)], 0.99),
    approval: percentile(approvals, 0.99),
    memory: memoryMb(pid, 'VmHWM'),
    load: ownLoad(),
  };
  for (const socket of sockets) socket.destroy();
  subscriber.close();
  return sample;
}

export async function fleet(): Promise<Comparison[]> {
  const { hub, relay } = await interleave(3, {
    async hub() {
      await using server = await startHubProcess();
      return await drive(await hubTarget(server, WORKERS), hubApprover, server.pid);
    },
    async relay() {
      await using server = await startRelay();
      return await drive(relayTarget(server, WORKERS), relayApprover, server.pid);
    },
  });
  const of = (samples: Sample[], field: keyof Sample): number => median(samples.map((sample) => sample[field]));
  const delay = (field: 'delivery' | 'approval'): Comparison => ({
    name: `1,000 workers, 5,000 events/s: p99 ${field}`,
    ...{ unit: 'ms', ours: of(hub, field), theirs: of(relay, field), against: 'storing relay', atMost: 3 },
  });
  const note = `none lost; the load generator used ${Math.round(100 * of(hub, 'load'))}% of a core`;
  return [
    { ...delay('delivery'), floor: 2.5, note },
    { ...delay('approval'), floor: 5 },
    {
      name: '1,000 workers: peak memory',
      unit: 'MB',
      ours: of(hub, 'memory'),
      theirs: MEMORY_LIMIT_MB,
      against: 'limit',
      atMost: 1,
      floor: 0.7,
    },
  ];
}
