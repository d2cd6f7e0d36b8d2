/** The session that `send` speaks to, made or changed as its flags say. */

import { describeRule } from '../../../protocol/approvals.ts';
import type { Session, SessionSpec } from '../../../protocol/session.ts';
import { errorCode, type Hub, type HubClient } from '../../../router/client/index.ts';
import { isDirectory, resolveUserPath } from '../../system/files.ts';
import { inert } from '../common/entry-text.ts';
import { printNote } from '../common/output.ts';
import { type CheckoutFlags, checkoutSpecOf, introduceCheckout, requireSameCheckout } from '../request/checkout.ts';
import { usageError } from '../request/ending.ts';
import { allowsAny, type RuleFlags, rulesFor } from '../request/rule-flags.ts';
import {
  changeSpec,
  differingFields,
  noteOtherWorkspace,
  readAgent,
  SPEC_FLAGS,
  type SpecFlags,
} from '../request/spec-flags.ts';

export type SendSessionFlags = SpecFlags & RuleFlags & CheckoutFlags & { create?: boolean; forWorkspace?: boolean };

/** The spec fields that the flags name. */
export async function readSendSpec(hub: Hub, flags: SendSessionFlags): Promise<SessionSpec> {
  const { provider, model, baseUrl, api, budget: budgetUsd } = flags;
  if (flags.acp !== undefined && (baseUrl || provider)) {
    throw usageError('--acp runs an agent that has its own model, so it cannot go with --base-url or --provider');
  }
  if (flags.create && baseUrl && !model && !provider) throw usageError('--base-url needs --model');
  const { cwd: hubCwd, home, launcher } = await hub.client.hub.info.query();
  const isLocal = hub.dataDir !== undefined;
  // This machine's directories mean nothing to a hub named by its URL.
  const cwd = isLocal ? '.' : hubCwd;
  const folder = isLocal ? flags.workspace : flags.workspace?.replace(/^~(?=\/|$)/, () => home);
  const workspace = folder && resolveUserPath(cwd, folder);
  // A misspelt folder would take the name for a session that can never start. Other launchers have their own folders.
  if (isLocal && launcher === 'builtin' && workspace && !isDirectory(workspace)) {
    throw usageError(`the workspace ${workspace} is not a directory`);
  }
  return {
    workspace,
    provider,
    model,
    baseUrl,
    api,
    budgetUsd,
    acp: await readAgent(flags.acp, cwd),
    checkout: checkoutSpecOf(flags),
  };
}

/** `--create` describes a new session, so its flags must not change one that happens to have the name. */
function checkSame({ id, spec }: Session, wanted: SessionSpec): void {
  const [field] = differingFields(spec, wanted);
  if (!field) return;
  const flag = SPEC_FLAGS[field];
  const value = field === 'acp' ? spec.acp?.command.join(' ') : spec[field];
  const has = value ? `${flag} ${value}` : `no ${flag}`;
  const advice = `leave out ${flag}, name a new session, or leave out --create to change this one`;
  throw usageError(`session "${id}" already exists with ${has}; ${advice}`);
}

export async function requireTarget(client: HubClient, id: string): Promise<Session> {
  return client.session.get.query({ id }).catch((cause: unknown) => {
    if (errorCode(cause) !== 'NOT_FOUND') throw cause;
    throw new Error(`there is no session "${id}"; add --create to make it`, { cause });
  });
}

async function createOrReuse(hub: Hub, id: string, wanted: SessionSpec): Promise<Session> {
  const here = hub.dataDir === undefined ? undefined : process.cwd();
  const spec = { ...wanted, workspace: wanted.workspace ?? here };
  let created: Session;
  try {
    created = await hub.client.session.create.mutate({ id, spec });
  } catch (error) {
    if (errorCode(error) !== 'CONFLICT') throw error;
    const existing = await hub.client.session.get.query({ id }).catch(() => Promise.reject(error));
    requireSameCheckout(existing, wanted.checkout);
    checkSame(existing, wanted);
    noteOtherWorkspace(existing, spec.workspace);
    return existing;
  }
  if (created.checkout) await introduceCheckout(hub.client, id);
  return created;
}

async function addRules(client: HubClient, { id, spec, confirmMode }: Session, flags: SendSessionFlags): Promise<void> {
  const { workspace } = spec;
  if (flags.forWorkspace && !workspace) throw usageError(`session "${id}" names no workspace; give it --workspace`);
  const scope = flags.forWorkspace ? { workspace } : { sessionId: id };
  for (const rule of rulesFor(flags)) {
    const added = await client.approval.addRule.mutate({ ...rule, ...scope });
    printNote(inert(`simplex-hub: from now on, ${describeRule(added)}`));
  }
  if (allowsAny(flags) && confirmMode === 'deny') {
    printNote(`simplex-hub: session "${id}" is in Deny mode, which comes before --allow; change that in the panel`);
  }
}

/** Everything that must be in place before the message can run. */
export async function prepareTarget(
  hub: Hub,
  id: string,
  wanted: SessionSpec,
  flags: SendSessionFlags,
): Promise<Session> {
  const { client } = hub;
  const session = flags.create
    ? await createOrReuse(hub, id, wanted)
    : await changeSpec(client, await requireTarget(client, id), wanted);
  await addRules(client, session, flags);
  return session;
}
