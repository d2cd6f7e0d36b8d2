/** What the hub has `simplex-hub worker --pod` do inside a pod. */
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { CLAIM_PATH, EXIT_UNREACHABLE } from '../../protocol/kubernetes.ts';
import { errorMessage } from '../../protocol/text.ts';
import { LOCK_POLL_MS, STATE_PATH, waitForLock } from '../hub/claims/in-pod/layout.ts';
import { loadWorkerSettings } from '../worker/settings/load.ts';

const TERMINATION_MESSAGE_PATH = '/dev/termination-log';
const TRY_MS = 5000;
const RETRY_MS = 500;
const REACH_ADVICE =
  'Set worker.connectHost or worker.endpoints to an address that pods can reach, and check any NetworkPolicy or firewall';

/** Why that address gives no answer in time; `null` if it gives any. The token is not sent. */
async function whyUnreachable(endpoint: string, waitMs: number): Promise<string | null> {
  const { origin } = new URL(endpoint);
  const url = `${origin.replace(/^ws/, 'http')}/healthz`;
  for (const deadline = Date.now() + waitMs; ; await Bun.sleep(RETRY_MS)) {
    try {
      await fetch(url, { signal: AbortSignal.timeout(TRY_MS), redirect: 'manual' });
      return null;
    } catch (error) {
      const cause = errorMessage(error).split(/\.(?: |$)/)[0] ?? '';
      const advice = /certificate/i.test(cause) ? 'Name its authority in worker.caFile' : REACH_ADVICE;
      if (Date.now() > deadline) return `its pod cannot reach the hub at ${origin}: ${cause}. ${advice}`;
    }
  }
}

/** Resolves with an exit code if no worker is to start. */
async function prepare([workspace = '', reachMs = '', config = '']: string[]): Promise<number | null> {
  const { client, hub_remote_call: tools, paths } = loadWorkerSettings(config.replace('--config=', ''));
  const endpoints = [client.endpoint, tools?.endpoint ?? []].flat();
  const problems = await Promise.all(endpoints.map((each) => whyUnreachable(each, Number(reachMs))));
  const problem = problems.find((each) => each !== null);
  if (problem) {
    writeFileSync(TERMINATION_MESSAGE_PATH, problem);
    return EXIT_UNREACHABLE;
  }
  // A pod that was deleted by force may still be running.
  if (paths.session.startsWith(CLAIM_PATH)) await waitForLock(`${CLAIM_PATH}/worker.lock`);
  while (workspace === 'checkout' && !existsSync(STATE_PATH)) await Bun.sleep(LOCK_POLL_MS);
  for (const folder of [`${CLAIM_PATH}/home`, paths.workspace]) mkdirSync(folder, { recursive: true });
  process.chdir(paths.workspace);
  return null;
}

export async function runInPod(
  [job, ...args]: string[],
  runWorker: (args: string[]) => Promise<number>,
): Promise<number> {
  if (job === 'start') return (await prepare(args)) ?? runWorker(args.slice(2));
  if (job !== 'files') throw new Error("this image does not fit the hub; build it from the hub's version");
  await (await import('../hub/claims/in-pod/serve.ts')).serveHub(args);
  return 0;
}
