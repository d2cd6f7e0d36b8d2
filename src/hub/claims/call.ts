import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { parseJson } from '../../../protocol/json.ts';
import { POD_FLAG } from '../../../protocol/kubernetes.ts';
import { HubError } from '../../system/errors.ts';
import type { Task } from '../checkouts/task.ts';
import { launcherOf } from '../launch/launchers.ts';
import { clusterErrorOf } from '../launch/pod/kubectl.ts';
import { explainFailure } from '../launch/pod/sighting.ts';
import { runningPodOf } from '../sessions/process-record.ts';
import { ANSWERS, type Answer, type PodRequest, WIRE_VERSION } from './in-pod/wire.ts';

const TIMEOUT_MS = { look: 2 * 60_000, put: 10 * 60_000, check: 10 * 60_000, fill: 30 * 60_000 };
const MAX_ANSWER_BYTES = 258 * 1024 * 1024;
const MAX_ERROR_BYTES = 4096;

async function readUpTo(stream: Readable, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    if (bytes < maxBytes) chunks.push(chunk);
    bytes += chunk.length;
  }
  return Buffer.concat(chunks).subarray(0, maxBytes);
}

/** Through a file, since a repository's whole history may not fit in memory. */
async function packInto(folder: string, { store }: Task, revisions: string[]): Promise<string> {
  mkdirSync(folder);
  const args = ['pack-objects', '--revs', '-q', '--delta-base-offset', '--missing=allow-any', join(folder, 'out')];
  return join(folder, `out-${await store.git.text(args, { input: `${revisions.join('\n')}\n` })}.pack`);
}

/** Asks the session's running pod, and sends it those `revisions` as a pack. Needs the task's turn. */
export async function callPod<Request extends PodRequest>(
  task: Task,
  request: Request,
  revisions: string[] = [],
): Promise<{ answer: Answer<Request['operation']>; pack: Buffer }> {
  const { session } = task;
  using folder = task.store.scratch();
  const packPath = revisions.length > 0 ? await packInto(folder.path, task, revisions) : null;
  const pod = runningPodOf(session);
  if (!pod) throw new HubError('disconnected', 'its pod has ended');

  const line = Buffer.from(JSON.stringify(request));
  const words = ['simplex-hub', 'worker', POD_FLAG, 'files', `${WIRE_VERSION}`, `${line.length}`];
  const [program = '', ...args] = launcherOf(session).exec(words, { tty: false, input: true }).argv;
  const child = spawn(program, args, { timeout: TIMEOUT_MS[request.operation], killSignal: 'SIGKILL', detached: true });
  using cleanup = new DisposableStack();
  // The connection to a node that has failed may never close.
  cleanup.defer(session.changed.listen(() => runningPodOf(session) || child.kill('SIGKILL')));
  // Its exit says why it did not read.
  child.stdin.on('error', () => {}).write(line);
  if (packPath) cleanup.adopt(createReadStream(packPath), (file) => file.destroy()).pipe(child.stdin);
  else child.stdin.end();

  const [stdout, stderr, [code]] = await Promise.all([
    readUpTo(child.stdout, MAX_ANSWER_BYTES),
    readUpTo(child.stderr, MAX_ERROR_BYTES).then(String),
    once(child, 'close'),
  ]);
  if (code !== 0) {
    const [, ownWords] = /^Worker: (.*)/m.exec(stderr) ?? [];
    const why = code === null ? 'its pod did not answer' : explainFailure(clusterErrorOf(stderr), pod.cluster);
    throw new HubError('unavailable', ownWords ?? why);
  }
  const end = stdout.indexOf('\n');
  const parsed = ANSWERS[request.operation].safeParse(parseJson(stdout.subarray(0, Math.max(0, end)).toString()));
  if (!parsed.success) throw new HubError('unavailable', 'its pod gave an answer that cannot be read');
  return { answer: parsed.data as Answer<Request['operation']>, pack: stdout.subarray(end + 1) };
}
