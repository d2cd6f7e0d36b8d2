import { closeSync, writeSync } from 'node:fs';
import type { PodRecord } from '../../sessions/pod-record.ts';
import { runningPodOf } from '../../sessions/process-record.ts';
import type { SessionState } from '../../sessions/session.ts';
import type { OutputLimits, OutputTail, WorkerOutput } from '../interface/launcher.ts';
import { OutputFile, openOutputFile, startOfLastLine } from '../process/output.ts';
import { getText } from './kubectl.ts';
import { CONTAINER } from './names.ts';

const WATCH_INTERVAL_MS = 2000;
const KEPT = { lines: 2000, bytes: 4 * 1024 * 1024 };

/** Empty if the cluster cannot give it, as when the pod has just gone. */
async function readLog({ cluster, name }: PodRecord, lines: number): Promise<string> {
  const query = { container: CONTAINER, tailLines: `${lines}`, limitBytes: `${KEPT.bytes}` };
  return (await getText(cluster, `pods/${name}/log`, query).catch(() => null)) ?? '';
}

/** A pod's output goes with it, so the end of it is added to the session's log file first. */
export async function keepOutput({ directory }: SessionState, pod: PodRecord): Promise<void> {
  const text = await readLog(pod, KEPT.lines);
  if (!text) return;
  try {
    using cleanup = new DisposableStack();
    writeSync(cleanup.adopt(openOutputFile(directory), closeSync), text);
  } catch {
    // A full disk must not keep the pod from being removed.
  }
}

/** What earlier pods printed, and then the present one, which is asked only while someone looks. */
export function podOutput(session: SessionState, limits: OutputLimits): WorkerOutput {
  const file = new OutputFile(session.directory, limits);
  const tail = async (maxLines: number = limits.logLines): Promise<OutputTail> => {
    const pod = runningPodOf(session);
    const log = pod ? await readLog(pod, maxLines + 1) : '';
    const end = log.slice(-limits.logRingBytes);
    const isOneCutLine = end.length < log.length && !end.slice(0, -1).includes('\n');
    const text = isOneCutLine ? startOfLastLine(Buffer.from(log), limits.logRingBytes) : end;
    const kept = file.tail(maxLines);
    const lines = [...kept.lines, ...(text ? text.replace(/\n$/, '').split(/\r?\n/) : [])];
    return { lines: lines.slice(-maxLines), dropped: kept.dropped || lines.length > maxLines, path: file.path };
  };
  return {
    path: file.path,
    get size() {
      return file.size;
    },
    tail,
    async *watch(signal) {
      for (let seen: OutputTail | undefined; !signal.aborted; await Bun.sleep(WATCH_INTERVAL_MS)) {
        const now = await tail();
        if (!Bun.deepEquals(now, seen)) yield now;
        seen = now;
      }
    },
    since: (offset, maxBytes) => file.since(offset, maxBytes),
    // The file grows only as a pod ends.
    rotateIfFull: () =>
      session.record.process?.ref.kind === 'pod' &&
      session.record.process.ref.pod.ending !== null &&
      file.rotateIfFull(),
  };
}
