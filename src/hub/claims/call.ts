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
import { ANSWERS, type Answer, type PodRequest, replySchema, WIRE_VERSION } from './in-pod/wire.ts';

const TIMEOUT_MS = { look: 2 * 60_000, put: 10 * 60_000, check: 10 * 60_000, fill: 30 * 60_000 };
const MAX_LINE_BYTES = 4 * 1024 * 1024;
const MAX_ERROR_LENGTH = 4096;

type Reply = { answer: unknown; pack: Buffer };

/** Stops reading once the reply is whole. `null` if it ends early, or is no reply. */
export async function readReply(stream: Readable): Promise<Reply | null> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  let head: { answer: unknown; packBytes: number; packAt: number } | undefined;
  for await (const chunk of stream) {
    chunks.push(chunk);
    const end = head ? -1 : chunk.indexOf('\n');
    if (end >= 0) {
      const { data } = replySchema.safeParse(parseJson(Buffer.concat(chunks).toString('utf8', 0, bytes + end)));
      if (!data) return null;
      head = { answer: data.answer, packBytes: data.packBytes, packAt: bytes + end + 1 };
    }
    bytes += chunk.length;
    if (!head && bytes > MAX_LINE_BYTES) return null;
    if (head && bytes >= head.packAt + head.packBytes) {
      return { answer: head.answer, pack: Buffer.concat(chunks).subarray(head.packAt, head.packAt + head.packBytes) };
    }
  }
  return null;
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

  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text) => {
    stderr = (stderr + text).slice(-MAX_ERROR_LENGTH);
  });
  const [reply, [code]] = await Promise.all([
    readReply(child.stdout).finally(() => child.stdin.end()),
    once(child, 'close'),
  ]);
  const parsed = reply && ANSWERS[request.operation].safeParse(reply.answer);
  if (reply && parsed?.success) return { answer: parsed.data as Answer<Request['operation']>, pack: reply.pack };
  if (code === null) throw new HubError('unavailable', 'its pod did not answer');
  if (code === 0) throw new HubError('unavailable', 'its pod gave an answer that cannot be read');
  const [, ownWords] = /^Worker: (.*)/m.exec(stderr) ?? [];
  throw new HubError('unavailable', ownWords ?? explainFailure(clusterErrorOf(stderr), pod.cluster));
}
