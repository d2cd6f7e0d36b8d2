import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { startHub, until } from '../support/hub.ts';
import { processesMarked } from '../support/resources.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';
import { startFaultyNetwork } from './network.ts';

const SEED = Number(process.env.FAULT_SEED ?? 1);
const HUB_KILLS = Number(process.env.FAULT_KILLS ?? 10);
const AGENTS = ['a', 'b', 'c'];

const deliveryOf = (text) => (/[05]$/.test(text) ? 'steer' : 'queue');

/** Proposes, once per message, a command that writes the message's unique text to a ledger. */
function startLedgerModel(ledger) {
  return Bun.serve({
    hostname: '127.0.0.1',
    port: 0,
    async fetch(request) {
      if (request.method === 'GET') return new Response(null, { status: 404 });
      const last = (await request.json()).messages.at(-1);
      const command = {
        name: 'run_command',
        arguments: JSON.stringify({ command: `echo ${last.content.split('\n\n').at(-1)} >> ${ledger}` }),
      };
      const isTask = last.role === 'user';
      const delta = isTask
        ? { tool_calls: [{ index: 0, id: randomUUID(), type: 'function', function: command }] }
        : { content: 'done' };
      const chunk = { choices: [{ index: 0, delta, finish_reason: isTask ? 'tool_calls' : 'stop' }] };
      return new Response(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`, {
        headers: { 'content-type': 'text/event-stream' },
      });
    },
  });
}

/** Repeats a step until stopped. A step fails whenever the hub is down, which is the point. */
function keepDoing(step) {
  let running = true;
  const loop = (async () => {
    for (; running; await sleep(20)) await step().catch(() => {});
  })();
  return () => {
    running = false;
    return loop;
  };
}

test(`through ${HUB_KILLS} hub kills, worker kills and broken sockets, every message runs once and no call unapproved or twice`, {
  timeout: 120_000 + HUB_KILLS * 10_000,
}, async () => {
  const workspace = tempDir();
  const ledger = join(workspace, 'ledger');
  using model = startLedgerModel(ledger);
  const marker = randomUUID();
  const worker = { connectHost: '127.0.0.2', initialBackoffMs: 20, maxBackoffMs: 100, idleTimeoutSeconds: 2 };
  await using hub = await startHub({
    mock: false,
    env: { FAULT_RUN: marker },
    settings: { worker, limits: { pingIntervalMs: 1000 } },
  });
  using network = await startFaultyNetwork(Number(new URL(hub.url).port));
  for (const id of AGENTS) await hub.startSession(id, { workspace, baseUrl: model.url.origin, model: 'ledger' });
  const noisy = await ScriptedWorker.create(hub, 'noisy');

  const seen = Object.fromEntries([...AGENTS, 'noisy'].map((id) => [id, []]));
  const subscriber = hub.connect();
  for (const id in seen)
    subscriber.session.onEvents.subscribe({ id }, { onData: ({ data }) => seen[id].push(...data.entries) });

  let tasks = 0;
  const sent = Object.fromEntries(AGENTS.map((id) => [id, []]));
  // A send whose answer a kill swallowed is repeated under its id.
  const send = (id, text) => hub.api.session.send.mutate({ id, text, requestId: text, delivery: deliveryOf(text) });
  const unanswered = new Map();
  const stopWork = keepDoing(async () => {
    for (const { id, requests } of await hub.api.session.list.query()) {
      if (id === 'noisy' || requests.filter(({ endedAt }) => endedAt === null).length >= 3) continue;
      if (!unanswered.has(id)) sent[id].push(`task-${++tasks}`);
      unanswered.set(id, sent[id].at(-1));
      await send(id, sent[id].at(-1));
      unanswered.delete(id);
    }
  });
  const stopNoise = keepDoing(async () => {
    if (noisy.socket.readyState !== noisy.socket.OPEN) await noisy.connect();
    for (let count = 0; count < 10; count++) noisy.emit('tick', { padding: 'x'.repeat(500) });
  });
  const stopDeciding = keepDoing(async () => {
    for (const { id, call, state } of await hub.api.approval.list.query()) {
      const decision = /task-\d*[37] /.test(call.arguments.command) ? 'denied' : 'approved';
      if (state === 'pending') await hub.api.approval.decide.mutate({ id, decision });
    }
  });

  const faults = {
    none: async () => {},
    cut: async () => network.cut(),
    freeze: async () => network.freeze(),
    async killWorker(id) {
      const { pid } = (await hub.session(id)).process;
      if (processesMarked(`FAULT_RUN=${marker}`).includes(pid)) process.kill(pid, 'SIGKILL');
    },
  };
  const round = fc.record({
    fault: fc.constantFrom('none', 'cut', 'cut', 'freeze', 'killWorker', 'killWorker'),
    victim: fc.constantFrom(...AGENTS),
    pauses: fc.tuple(fc.nat(400), fc.nat(400)),
  });
  for (const { fault, victim, pauses } of await fc.sample(round, { seed: SEED, numRuns: HUB_KILLS, unbiased: true })) {
    // Each round shows that work goes on, and then strikes at a random moment of it.
    const before = tasks;
    await until(() => tasks > before + AGENTS.length, 'the agents to get on with their work');
    await sleep(pauses[0]);
    await faults[fault](victim);
    await sleep(pauses[1]);
    await hub.kill();
    await hub.start();
  }

  await Promise.all([stopWork(), stopNoise()]);
  noisy.socket.terminate();
  for (const id of AGENTS) {
    if (unanswered.has(id)) await send(id, unanswered.get(id));
    const { requestId } = await hub.api.session.send.mutate({ id, text: `last-${id}` });
    expect((await hub.outcome(id, requestId)).status).toBe('completed');
    const { turns } = await hub.api.session.history.query({ id });
    await hub.api.session.stop.mutate({ id });

    const logged = (await hub.entries(id)).filter(({ kind }) => kind === 'input').map(({ content }) => content[0].raw);
    const isQueued = (text) => deliveryOf(text) === 'queue';
    expect(turns.map(({ user }) => user[0].raw)).toEqual(logged);
    expect(logged.toSorted()).toEqual([...sent[id], `last-${id}`].sort());
    expect(logged.slice(0, -1).filter(isQueued)).toEqual(sent[id].filter(isQueued));
    for (const requestId of sent[id]) {
      expect((await hub.api.session.request.query({ id, requestId })).state).toBe('finished');
    }
  }
  await stopDeciding();

  const approved = new Set();
  for (const id in seen) {
    await hub.session(id, (session) => !session.connected);
    const stored = await hub.entries(id);
    await until(() => seen[id].at(-1).cursor >= stored.at(-1).cursor, `the subscriber of ${id} to catch up`);
    expect(seen[id].slice(0, stored.length)).toEqual(stored);
    if (id !== 'noisy') expect(stored.filter(({ kind }) => kind === 'gap')).toEqual([]);
    const events = stored
      .filter(({ kind }) => kind === 'event')
      .map(({ workerId, sequence }) => `${workerId} ${sequence}`);
    expect(new Set(events).size).toBe(events.length);
    for (const { decision, call } of stored)
      if (decision === 'approved') approved.add(call.arguments.command.split(' ')[1]);
  }
  const ran = readFileSync(ledger, 'utf8').trim().split('\n');
  expect(ran.length).toBeGreaterThan(HUB_KILLS);
  expect(new Set(ran).size).toBe(ran.length);
  expect(ran.filter((task) => !approved.has(task))).toEqual([]);
  await expect.poll(() => processesMarked(`FAULT_RUN=${marker}`)).toEqual([hub.process.child.pid]);
});
