/** Turns a session's files into what its pod is made of. */

import { join, normalize, posix } from 'node:path';
import { stringify } from 'yaml';
import { asObject, type JsonObject } from '../../../protocol/json.ts';
import { CLAIM_PATH, POD_FLAG, POD_WORKSPACE } from '../../../protocol/kubernetes.ts';
import { agentNamedBy } from '../../agents/known.ts';
import { HubError } from '../../system/errors.ts';
import { readTextFile } from '../../system/files.ts';
import { MAX_CONFIG_BYTES } from '../config/problems.ts';
import { readWorkerFile, WORKER_FILE } from '../config/saved-files.ts';
import { confirmationTimeoutOf, type PreparedStart } from '../config/session-files.ts';
import { unstartedHost } from '../sessions/process-record.ts';
import type { SessionState } from '../sessions/session.ts';
import { AUTHORITY_FILE, AUTHORITY_VARIABLE, readAuthority } from './authority.ts';
import { changesToBeReached } from './container/reachability.ts';
import type { LaunchPlan, PlanContext } from './interface/launcher.ts';
import { hubLabelOf, objectNameOf, stateFolderOf } from './pod/names.ts';
import { SECRET_PATH } from './pod/objects.ts';
import { toldVariables } from './told-variables.ts';
import { secretsForWorker } from './worker-secrets.ts';

const START_TIMEOUT_MS = 10 * 60_000;
const MAX_REACH_MS = 30_000;
/** A pod is gone only once its node has said so, which takes longer than a process's end. */
const REMOVAL_MS = 15_000;

/** The worker's file may list providers that no role uses, whose keys the pod has no need of. */
function providersInUse({ worker }: PreparedStart, providers: JsonObject): JsonObject {
  const roles = worker.acp ? [] : [worker.driver_model, worker.modality_assist_model];
  return Object.fromEntries(Object.entries(providers).filter(([name]) => roles.includes(name)));
}

/** A pod inherits nothing, so the hub's own variables count as stored keys. An agent that is not known gets none. */
function keysOf(start: PreparedStart, { environment, keys }: PlanContext, token: string): Record<string, string> {
  const { acp, providers } = start.worker;
  if (acp && !agentNamedBy(acp.command)) return {};
  const pick = (names: string[]): Record<string, string> => {
    const inherited = Object.entries(environment).filter(([name, value]) => value && names.includes(name));
    return { ...Object.fromEntries(inherited), ...keys.pick(names) };
  };
  const worker = { ...start.worker, providers: providersInUse(start, providers) };
  return secretsForWorker({ ...start, worker }, { pick }, token).given;
}

function filesOf(
  session: SessionState,
  start: PreparedStart,
  dataDir: string,
  workspace: string,
): Record<string, string> {
  const file = asObject(readWorkerFile(session.directory)?.plain);
  const worker = asObject(file.worker);
  const inPod = {
    ...file,
    providers: providersInUse(start, asObject(file.providers)),
    worker: { ...worker, environment: { ...asObject(worker.environment), workspace } },
    persistence: { ...asObject(file.persistence), directory: stateFolderOf(session) },
  };
  const files: Record<string, string> = { [WORKER_FILE]: stringify(inPod, { aliasDuplicateObjects: false }) };
  for (const [key, name] of Object.entries(worker)) {
    if (!key.endsWith('_prompt_file') || typeof name !== 'string' || name.split('/').includes('..')) continue;
    const text = /\.ya?ml$/.test(name) ? readTextFile(join(dataDir, name), MAX_CONFIG_BYTES) : null;
    if (text !== null) files[normalize(name)] = text;
  }
  const authority = readAuthority(start.launch);
  return authority === null ? files : { ...files, [AUTHORITY_FILE]: authority };
}

function refuseUnworkable(session: SessionState, start: PreparedStart, hasCheckout: boolean): void {
  if (start.namedWorkspace !== null && !hasCheckout && !session.record.parent) {
    const advice = 'delete this session, and create it again with a checkout (--checkout) or with no workspace';
    throw new HubError(
      'start_failed',
      `a pod shares no disk with the hub, so it cannot work in ${start.namedWorkspace} itself; ${advice}`,
    );
  }
  const changes = changesToBeReached(start, 'linux', 'the name or address of this hub as a pod sees it');
  if (changes.length > 0) {
    throw new HubError('start_failed', `a pod cannot reach this hub over loopback: ${changes.join(', and ')}`);
  }
}

export function planPod(session: SessionState, start: PreparedStart, context: PlanContext): LaunchPlan {
  const { launcher: settings, worker, env: own } = start.launch;
  const root = context.rootOf(session);
  const { checkout, claim } = root.record;
  if (context.tethered) {
    throw new HubError('start_failed', 'a private hub starts no pods; use "simplex-hub send" with a running hub');
  }
  refuseUnworkable(session, start, checkout !== null);

  const files = filesOf(session, start, context.dataDir, posix.join(POD_WORKSPACE, checkout?.folder ?? ''));
  const keys = keysOf(start, context, session.record.token);
  // Its paths are those of the hub's machine.
  const sandbox = { ...start.sandbox, private: [], read: [], write: [] };
  const env = {
    // Other agents keep their conversations there.
    HOME: `${CLAIM_PATH}/home`,
    ...keys,
    ...own,
    ...(files[AUTHORITY_FILE] && { [AUTHORITY_VARIABLE]: `${SECRET_PATH}/${AUTHORITY_FILE}` }),
    ...toldVariables(session, start, context, { dataDir: SECRET_PATH, keys, sandbox }),
  };

  const { startTimeoutMs = START_TIMEOUT_MS } = settings;
  const argv = [
    ...['simplex-hub', 'worker', POD_FLAG, 'start', checkout ? 'checkout' : 'empty'],
    String(Math.min(MAX_REACH_MS, Math.ceil(startTimeoutMs / 10))),
    ...[`--config=${SECRET_PATH}/${WORKER_FILE}`, `--session=${session.id}`, ...settings.args, ...worker.args],
  ];
  const hub = claim?.hub ?? hubLabelOf(context.dataDir);
  const name = objectNameOf(hub, session);
  const sharedClaim = root === session ? null : (claim?.name ?? null);
  const graceSeconds = Math.ceil(worker.sigtermGraceMs / 1000);
  const cluster = claim?.cluster ?? { context: '', namespace: '' };
  return {
    ...{ argv, cwd: CLAIM_PATH, env: {}, secrets: [session.record.token], isBuiltin: true },
    pod: { settings, hub, name, sessionId: session.id, sharedClaim, argv, env, files, graceSeconds },
    ref: {
      kind: 'pod',
      host: unstartedHost(null),
      pod: { cluster, hub, name, hasRun: false, startTimeoutMs, ending: null },
    },
    ladder: {
      stopTimeoutMs: worker.stopTimeoutMs,
      sigtermGraceMs: worker.sigtermGraceMs + REMOVAL_MS,
      sigkillGraceMs: worker.sigkillGraceMs + REMOVAL_MS,
    },
    confirmationTimeoutMs: confirmationTimeoutOf(start.worker),
  };
}
