import { existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { isRunning, startHub, until } from '../support/hub.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';
import { createWith, ended, inSession, pidIn, shell, startWith, writeFile } from './support.ts';

const SHORT = { stopTimeoutMs: 100, sigtermGraceMs: 100, sigkillGraceMs: 30_000 };
/** Ignores SIGTERM, and has a child in its process group. */
const STUBBORN = 'trap "" TERM; sleep 600 & echo $! > child.pid; wait';

let hub;
beforeAll(async () => {
  hub = await startHub({ settings: { limits: { logBytes: 2000, logFiles: 2, logRingBytes: 1000, logLines: 50 } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

async function childOf(on, id) {
  const pid = await pidIn(inSession(on, id, 'child.pid'));
  onTestFinished(() => isRunning(pid) && process.kill(pid, 'SIGKILL'));
  return pid;
}

test('a connected worker is asked to shut down, and needs no signal', async () => {
  await hub.startSession('polite');
  expect(await hub.api.session.stop.mutate({ id: 'polite' })).toEqual({
    ok: true,
    how: 'shutdown-signal',
    forced: false,
  });
  expect(await ended(hub, 'polite')).toMatchObject({ state: 'stopped', exitCode: 0, error: null });
  expect((await hub.api.session.stop.mutate({ id: 'polite' })).how).toBe('already-exited');
});

test('a worker that ignores the request gets SIGTERM', async () => {
  await startWith(hub, 'deaf', shell('exec sleep 600', { worker: { ...SHORT, sigtermGraceMs: 30_000 } }));
  const worker = await new ScriptedWorker('deaf', await hub.api.session.endpoints.query({ id: 'deaf' })).connect();
  await hub.session('deaf', (session) => session.connected);
  expect(await hub.api.session.stop.mutate({ id: 'deaf' })).toEqual({ ok: true, how: 'sigterm', forced: true });
  expect(await worker.next('shutdown')).toEqual({ operation: 'shutdown' });
  expect(await hub.session('deaf')).toMatchObject({
    connected: false,
    process: { state: 'stopped', signal: 'SIGTERM' },
  });
});

test('a worker that ignores SIGTERM gets SIGKILL, which spares its process group', async () => {
  await startWith(hub, 'stubborn', shell(STUBBORN, { worker: SHORT }));
  const child = await childOf(hub, 'stubborn');
  expect((await hub.api.session.stop.mutate({ id: 'stubborn' })).how).toBe('sigkill');
  expect(isRunning(child)).toBe(true);
});

test('--force-kill-process-group sends that last step to the group', async () => {
  await using own = await startHub({ args: ['--force-kill-process-group'] });
  await startWith(own, 's', shell(STUBBORN, { worker: SHORT }));
  const child = await childOf(own, 's');
  expect((await own.api.session.stop.mutate({ id: 's' })).how).toBe('sigkill-process-group');
  await expect.poll(() => isRunning(child)).toBe(false);
});

test('a force kill cuts a slow stop short and ends the whole group', async () => {
  await startWith(hub, 'killed', shell(STUBBORN, { worker: { sigtermGraceMs: 600_000 } }));
  const child = await childOf(hub, 'killed');
  const stopping = hub.api.session.stop.mutate({ id: 'killed' });
  await hub.session('killed', (session) => session.process.state === 'stopping');
  expect((await hub.api.session.kill.mutate({ id: 'killed' })).how).toBe('sigkill-process-group');
  expect((await stopping).ok).toBe(true);
  await expect.poll(() => isRunning(child)).toBe(false);
});

test('racing starts, stops, restarts and kills leave at most one worker, and it is the one on record', async () => {
  await createWith(hub, 'race', shell('exec sleep 600'));
  const operations = fc.array(fc.constantFrom('start', 'stop', 'restart', 'kill'), { minLength: 2, maxLength: 12 });
  const race = async (names) => {
    await Promise.allSettled(names.map((name) => hub.api.session[name].mutate({ id: 'race' })));
    const spawned = (await hub.entries('race')).filter((entry) => entry.state === 'running').map(({ pid }) => pid);
    const { process: worker } = await hub.session('race');
    expect(spawned.filter(isRunning)).toEqual(worker?.state === 'running' ? [worker.pid] : []);
  };
  await fc.assert(fc.asyncProperty(operations, race), { seed: 4, numRuns: 25 });
});

test('a worker that dies at start shows its exit code and its own last output, in the session and in its log', async () => {
  writeFile(inSession(hub, 'dies', 'logs/worker.log'), 'from an earlier start\n');
  await startWith(hub, 'dies', shell('echo starting; echo "Worker: no key" >&2; exit 3'));
  const failure = { state: 'failed', exitCode: 3, output: 'starting\nWorker: no key' };
  expect(await ended(hub, 'dies')).toMatchObject({ ...failure, error: 'the worker exited with code 3' });
  const entry = await hub.entry('dies', ({ state }) => state === 'failed');
  expect(entry).toMatchObject(failure);
  expect((await hub.session('dies')).attentionCursor).toBe(entry.cursor);
});

test('deleting a session removes its files and its log, but not what a link in it points to', async () => {
  const outside = writeFile(join(tempDir(), 'kept.txt'), 'kept');
  await hub.startSession('gone');
  const before = await hub.api.session.endpoints.query({ id: 'gone' });
  symlinkSync(join(outside, '..'), inSession(hub, 'gone', 'link'));
  await expect(hub.api.session.delete.mutate({ id: 'gone' })).rejects.toThrow('stop it first');
  await hub.api.session.stop.mutate({ id: 'gone' });
  await hub.api.session.delete.mutate({ id: 'gone' });
  expect([inSession(hub, 'gone'), outside].map(existsSync)).toEqual([false, true]);

  await hub.api.session.create.mutate({ id: 'gone' });
  expect(await hub.entries('gone')).toEqual([]);
  expect(await hub.api.session.endpoints.query({ id: 'gone' })).not.toEqual(before);
});

test('output is rotated into a bounded number of bounded files, also by the next hub', async () => {
  // Each burst is one write, since what is written during a rotation may be lost.
  const script = 'for n in 1 2 3 4; do until [ -e go$n ]; do sleep 0.05; done; cat burst$n; done; sleep 600';
  for (const n of [1, 2, 3, 4])
    writeFile(inSession(hub, 'noisy', `burst${n}`), `${'ünïcode line\n'.repeat(250)}end ${n}\n`);
  await startWith(hub, 'noisy', shell(script));
  const logs = inSession(hub, 'noisy', 'logs');
  const tail = () => hub.api.session.logs.query({ id: 'noisy', limit: 2000 });
  for (const n of [1, 2, 3, 4]) {
    if (n === 3) await hub.kill();
    writeFile(inSession(hub, 'noisy', `go${n}`), '');
    if (n === 3) await hub.start();
    const isShown = async () => (await tail()).lines.at(-1) === `end ${n}`;
    await until(async () => (await isShown()) && statSync(join(logs, 'worker.log')).size < 2000);
    // The file is emptied in the middle of a rotation. The hub answers again only once that is over.
    expect(await isShown()).toBe(true);
  }
  expect(readdirSync(logs).sort()).toEqual(['worker.log', 'worker.log.1', 'worker.log.2']);
  for (const name of readdirSync(logs)) expect(statSync(join(logs, name)).size).toBeLessThanOrEqual(2000);
  const { lines, dropped } = await tail();
  expect([...new Set(lines)]).toEqual(['ünïcode line', 'end 4']);
  expect(dropped).toBe(true);
  expect(Buffer.byteLength(lines.join('\n'))).toBeLessThanOrEqual(1000);
  expect((await hub.api.session.logs.query({ id: 'noisy' })).lines).toHaveLength(50);
});

test('a line too long to show keeps its beginning, in whole characters, and a notice', async () => {
  writeFile(inSession(hub, 'long', 'text'), `earlier\nError: ${'é'.repeat(800)}\n`);
  await startWith(hub, 'long', shell('cat text'));
  await ended(hub, 'long');
  const { lines, dropped } = await hub.api.session.logs.query({ id: 'long' });
  expect([lines, dropped]).toEqual([[expect.stringMatching(/^Error: é+ \[line of 1607 bytes cut here]$/)], true]);
  expect(Buffer.byteLength(lines[0])).toBeLessThanOrEqual(1000);
});

test('a log that was replaced by a link is neither shown nor written through', async () => {
  const target = writeFile(join(tempDir(), 'other.txt'), 'private\n');
  await startWith(hub, 'linked', shell('echo hello'));
  await ended(hub, 'linked');
  rmSync(inSession(hub, 'linked', 'logs/worker.log'));
  symlinkSync(target, inSession(hub, 'linked', 'logs/worker.log'));
  expect((await hub.api.session.logs.query({ id: 'linked' })).lines).toEqual([]);
  await expect(hub.api.session.start.mutate({ id: 'linked' })).rejects.toThrow('worker.log');
  expect(readFileSync(target, 'utf8')).toBe('private\n');
});
