/** Gets a session's pod ready for a check, which then runs there and never on the hub. */
import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { POD_CHECK_PATH } from '../../../../protocol/kubernetes.ts';
import { errorMessage } from '../../../../protocol/text.ts';
import type { Checkouts } from '../../checkouts/checkouts.ts';
import { type StartWorker, startPod } from '../../checkouts/own-pod.ts';
import type { Task } from '../../checkouts/task.ts';
import { launcherOf } from '../../launch/launchers.ts';
import { runningPodOf } from '../../sessions/process-record.ts';
import type { SessionState } from '../../sessions/session.ts';
import { type CheckTree, commitCheckTree } from './tree.ts';

const REMOVE_FOLDER = 'rm -rf "$1" || { chmod -R u+rwX "$1" && rm -rf "$1"; }';
const REMOVAL_MS = 60_000;

export type PodCheckOptions = {
  checkouts: Checkouts;
  claims: { sendCheck(task: Task, tree: CheckTree): Promise<void> };
  startWorker: StartWorker;
};

type Merge = { tip: string; tree: string };

export class PodChecks {
  readonly #merges = new WeakMap<SessionState, Merge & { isSent: boolean }>();

  constructor(private readonly options: PodCheckOptions) {}

  /** The merge goes to the pod with the first command, since there may be no pod yet. */
  expect(session: SessionState, { tip, tree }: Merge): void {
    this.#merges.set(session, { tip, tree, isSent: false });
  }

  isExpected(session: SessionState): boolean {
    return this.#merges.has(session);
  }

  /** Why the check cannot run; `null` once its files are in a running pod. */
  async ready(task: Task, signal: AbortSignal): Promise<string | null> {
    const { checkouts, claims, startWorker } = this.options;
    const merge = this.#merges.get(task.session);
    try {
      await startPod(task.session, startWorker, signal);
      if (!merge || merge.isSent) return null;
      merge.isSent = true;
      await checkouts.withTask(task.session, async () => claims.sendCheck(task, await commitCheckTree(task, merge)));
      return null;
    } catch (error) {
      return `the check runs in the session's pod: ${errorMessage(error)}`;
    }
  }

  /** What a pod that is gone has left goes before its next check. */
  async clear(session: SessionState): Promise<void> {
    const isSent = this.#merges.get(session)?.isSent;
    this.#merges.delete(session);
    if (!isSent || !runningPodOf(session)) return;
    const { argv } = launcherOf(session).exec(['sh', '-c', REMOVE_FOLDER, 'sh', dirname(POD_CHECK_PATH)], {
      tty: false,
    });
    const [program = '', ...args] = argv;
    await new Promise((resolve) => execFile(program, args, { timeout: REMOVAL_MS }, resolve));
  }
}
