/** The session that `run` works in: a new one, or that of the latest run. */

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Session, SessionSpec } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { follow } from '../../../router/client/follow.ts';
import { isDirectory, resolveUserPath } from '../../system/files.ts';
import { printNote } from '../common/output.ts';
import { checkoutSpecOf } from '../request/checkout.ts';
import { usageError } from '../request/ending.ts';
import { changeSpec, noteOtherWorkspace, readAgent } from '../request/spec-flags.ts';
import type { RunFlags } from './flags.ts';

const RUN_ID = /^run-\d{14}-[0-9a-f]{4}$/;

/** Names a run's session, and its request. */
export function newRunId(): string {
  return `run-${new Date().toISOString().replace(/\D/g, '').slice(0, 14)}-${randomUUID().slice(0, 4)}`;
}

function nothingToContinue(dataDir: string): Error {
  return usageError(`${dataDir} holds no earlier run; check --data-dir, or leave out --continue to start one`);
}

/** The spec fields that the flags name. */
export async function readRunSpec(flags: RunFlags): Promise<SessionSpec> {
  const { provider, baseUrl, api, model, budget: budgetUsd } = flags;
  if (flags.continue) {
    if (!flags.dataDir)
      throw usageError('--continue needs the --data-dir of an earlier run; without one, none is kept');
    const dataDir = resolveUserPath('.', flags.dataDir);
    if (!['hub.db', 'sessions'].some((name) => existsSync(join(dataDir, name)))) throw nothingToContinue(dataDir);
  }
  const folder = flags.workspace ?? (flags.continue ? undefined : '.');
  const workspace = folder && resolveUserPath('.', folder);
  if (workspace && !isDirectory(workspace)) throw usageError(`the workspace ${workspace} is not a directory`);
  if (flags.acp !== undefined && (baseUrl || flags.mock)) {
    throw usageError('--acp runs an agent that has its own model, so it cannot go with --base-url or --mock');
  }
  if (provider && flags.mock) throw usageError('give --provider or --mock, not both');
  if (baseUrl && !model && !provider && !flags.continue) throw usageError('--base-url needs --model');
  if (baseUrl && flags.mock) throw usageError('give --base-url or --mock, not both');
  return {
    workspace,
    acp: await readAgent(flags.acp, '.'),
    provider,
    baseUrl,
    api,
    model,
    budgetUsd,
    checkout: checkoutSpecOf(flags),
  };
}

/** The worker would say so too, but of a file that is deleted by the time that anyone reads it. */
export async function requireKey(client: HubClient, spec: SessionSpec, { launcher }: Settings): Promise<void> {
  // Another launcher may bring keys of its own.
  if (spec.acp || spec.baseUrl || launcher.kind !== 'builtin') return;
  const providers = await client.config.providers.query();
  const chosen = spec.provider ? providers.find(({ name }) => name === spec.provider) : providers[0];
  if (!chosen || chosen.keyPresent) return;
  const needs = `"${chosen.name}" needs a key: export ${chosen.keyName}`;
  if (spec.provider) throw new Error(`the provider ${needs}`);
  throw new Error(`the default provider ${needs}, or choose another with --provider, --base-url, --acp or --mock`);
}

export async function latestRun(client: HubClient, dataDir: string): Promise<Session> {
  const runs = (await client.session.list.query()).filter(({ id }) => RUN_ID.test(id));
  const latest = runs.sort((a, b) => a.createdAt - b.createdAt).at(-1);
  if (!latest) throw nothingToContinue(dataDir);
  return latest;
}

/** What still waits would run ahead of the new prompt, under a mode and rules that were not meant for it. */
async function clearQueue(client: HubClient, { id, requests }: Session): Promise<void> {
  const queued = requests.filter(({ state }) => state === 'queued');
  if (queued.some(({ requestId }) => !RUN_ID.test(requestId))) {
    const advice = `start the hub in this --data-dir, and let them run or use "simplex-hub cancel ${id} --waiting"`;
    throw usageError(`messages wait in session "${id}"; ${advice}`);
  }
  for (const { requestId } of queued) {
    await client.session.withdraw.mutate({ id, requestId });
    printNote('simplex-hub: the earlier run was killed before its prompt was sent; that prompt is withdrawn');
  }
  // One that was on its way cannot be withdrawn, so it is cancelled as soon as the new worker takes it.
  for (const { requestId } of requests.filter(({ state, requestId }) => state === 'sent' && RUN_ID.test(requestId))) {
    follow(client, { id, requestId, signal: AbortSignal.abort() }).catch(() => {});
  }
}

type Continuation = { flags: RunFlags; spec: SessionSpec; settings: Settings };

export async function continueRun(client: HubClient, { flags, spec, settings }: Continuation): Promise<Session> {
  const session = await latestRun(client, settings.dataDir);
  await clearQueue(client, session);
  if (session.lastRunId === null) printNote('simplex-hub: the latest run never began, so there is no conversation yet');
  if (!spec.workspace) noteOtherWorkspace(session, process.cwd());
  return changeSpec(client, session, { ...spec, provider: flags.mock ? settings.mock.profile : spec.provider });
}
