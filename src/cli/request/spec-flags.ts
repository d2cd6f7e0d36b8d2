/** The flags that say which agent works where, for a new session and for one that exists. */

import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { MODEL_APIS } from '../../../protocol/model-use.ts';
import { hideInSpec } from '../../../protocol/secret-text.ts';
import type { Session, SessionSpec } from '../../../protocol/session.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { errorCode, type HubClient } from '../../../router/client/core.ts';
import { splitCommand } from '../../hub/config/agents.ts';
import { inert } from '../common/entry-text.ts';
import { printNote } from '../common/output.ts';
import { requireSameCheckout } from './checkout.ts';
import { usageError } from './ending.ts';

export const SPEC_FLAGS = {
  workspace: '--workspace',
  provider: '--provider',
  model: '--model',
  baseUrl: '--base-url',
  api: '--api',
  budgetUsd: '--budget',
  acp: '--acp',
} as const;
type Field = keyof typeof SPEC_FLAGS;
const FIELDS = Object.keys(SPEC_FLAGS) as Field[];

export type SpecFlags = Pick<SessionSpec, 'workspace' | 'provider' | 'model' | 'baseUrl' | 'api'> & {
  acp?: string;
  budget?: number;
};

export function httpUrl(text: string): string {
  if (!/^https?:$/.test(URL.parse(text)?.protocol ?? '')) throw new InvalidArgumentError('Give an http(s):// URL.');
  return text;
}

export function dollars(text: string): number {
  const [, amount] = /^\s*\$?(\d{1,6}(\.\d*)?|\.\d+)\s*$/.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError('Give US dollars, such as 2.50, or 0 for no limit.');
  return Number(amount);
}

/** Those that say which server has the model. */
export function withServerFlags(command: Command): Command {
  return command
    .option('--provider <name>', 'a provider profile, such as anthropic, openai, gemini or ollama')
    .option('--base-url <url>', "a model server's address; its key, if any, is in MODEL_API_KEY", httpUrl)
    .addOption(new Option('--api <name>', "the server's API (default: by its host)").choices(MODEL_APIS));
}

export function withSpecFlags(command: Command): Command {
  return withServerFlags(command)
    .option('--budget <dollars>', 'stop a run once it and its subagents have cost this much; 0 for no limit', dollars)
    .option('--acp <command>', 'run another agent, over the Agent Client Protocol')
    .option('--model <name>', "the model's name")
    .option('--workspace <dir>', 'where the agent works (default for a new session: the current directory)');
}

/** A relative program is meant from `cwd`, not from the workspace in which the agent starts. */
export async function readAgent(line: string | undefined, cwd: string): Promise<SessionSpec['acp']> {
  if (line === undefined) return undefined;
  const [program = '', ...args] = await splitCommand(line).catch((error: unknown) => {
    throw usageError(errorMessage(error));
  });
  return { command: [program.includes('/') ? resolve(cwd, program) : program, ...args] };
}

function unequalFields(spec: SessionSpec, wanted: SessionSpec): Field[] {
  return FIELDS.filter((field) => wanted[field] !== undefined && !Bun.deepEquals(wanted[field], spec[field]));
}

/** As far as can be told: the hub never shows a secret. */
export function differingFields(spec: SessionSpec, wanted: SessionSpec): Field[] {
  return unequalFields(spec, hideInSpec(wanted));
}

export function noteOtherWorkspace({ id, spec }: Session, expected: string | undefined): void {
  if (expected === undefined || expected === spec.workspace) return;
  printNote(inert(`simplex-hub: session "${id}" already exists, and works in ${spec.workspace || 'its own folder'}`));
}

/** Applies the flags to a session that exists, or throws: a prompt must not go to another folder or model. */
export async function changeSpec(client: HubClient, session: Session, given: SessionSpec): Promise<Session> {
  const { id } = session;
  const { checkout, ...wanted } = given;
  requireSameCheckout(session, checkout);
  // A field that holds a secret is always sent, since the secret may be new.
  const fields = unequalFields(session.spec, wanted);
  const { model: chosen, ...otherOptions } = session.modelOptions;
  // A model that was chosen in the panel is sent with every request, and would win over the spec's.
  const isOverridden = wanted.model !== undefined && chosen !== undefined && chosen !== wanted.model;
  if (isOverridden && !fields.includes('model')) fields.push('model');
  if (fields.length === 0) return session;

  const flags = fields.map((field) => SPEC_FLAGS[field]).join(' and ');
  const spec = Object.fromEntries(Object.entries(wanted).filter(([, value]) => value !== undefined));
  const change = { id, spec, modelOptions: isOverridden ? otherOptions : undefined };
  const changed = await client.session.update.mutate(change).catch((error: unknown) => {
    if (!errorCode(error)) throw error;
    throw usageError(`cannot apply ${flags} to session "${id}": ${errorMessage(error)}`);
  });
  if (differingFields(changed.spec, wanted).length > 0) {
    throw usageError(`the hub did not apply ${flags} to session "${id}"; use a new session for that`);
  }
  printNote(`simplex-hub: applied ${flags} to session "${id}"`);
  return changed;
}
