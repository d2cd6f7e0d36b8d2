/** What `run` and `send` do for a session that has a checkout. */
import type { Command } from 'commander';
import type { Entry } from '../../../protocol/entries.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import type { Session, SessionSpec } from '../../../protocol/session.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { entryText, inert } from '../common/entry-text.ts';
import { printNote } from '../common/output.ts';
import { shellLine } from '../common/shell-words.ts';
import { usageError } from './ending.ts';

export type CheckoutFlags = { checkout?: boolean; base?: string; branch?: string; approveSetup?: string };

export const APPROVE_SETUP_FLAG = [
  '--approve-setup <command>',
  "approve the project's setup command, if this is its exact text",
] as const;

export function withCheckoutFlags(command: Command): Command {
  return command
    .option('--checkout', 'work in a clone of the repository, on a new branch, and leave your files alone')
    .option('--base <ref>', 'a checkout that starts from this branch or commit (default: the current one)')
    .option('--branch <name>', 'a checkout with this new branch (default: simplex/SESSION)')
    .option(...APPROVE_SETUP_FLAG);
}

export function checkoutSpecOf({ checkout, base, branch }: CheckoutFlags): SessionSpec['checkout'] {
  if (base === undefined && branch === undefined) return checkout;
  return { ...(base && { base }), ...(branch && { branch }) };
}

/** A prompt that was meant for a checkout must never edit the user's own files, or another branch. */
export function requireSameCheckout({ id, spec, checkout }: Session, wanted: SessionSpec['checkout']): void {
  if (!wanted) return;
  if (!checkout) throw usageError(`session "${id}" works in place, and cannot get a checkout now; start a new session`);
  if (wanted === true) return;
  const given = typeof spec.checkout === 'object' ? spec.checkout : {};
  for (const field of ['base', 'branch'] as const) {
    if ([undefined, checkout[field], given[field]].includes(wanted[field])) continue;
    throw usageError(
      `session "${id}" has the ${field} ${checkout[field]}; leave out --${field}, or start a new session`,
    );
  }
}

/** Has a new session's checkout made, and says what a person should know of it. */
export async function introduceCheckout(client: HubClient, id: string): Promise<void> {
  await client.changes.list.query({ id });
  const { checkout } = await client.session.get.query({ id });
  if (!checkout) return;
  const lines = [`working in a checkout of ${checkout.base}, on the branch ${checkout.branch}`, ...checkout.notes];
  for (const line of lines) printNote(inert(`simplex-hub: ${line}`));
}

/** These come before and after a run, so following its request does not bring them. */
export function isCheckoutNotice(entry: Entry): boolean {
  return entry.kind === 'notice' && ['checkout', 'setup', 'checkpoint'].includes(entry.code);
}

export function printCheckoutNews(entry: Entry): void {
  if (isCheckoutNotice(entry)) printNote(`simplex-hub: ${entryText(entry)}`);
  // Deny mode answers before this command is asked, and so without its advice.
  if (entry.kind !== 'approval' || entry.state === 'asked' || entry.decidedBy.by !== 'mode') return;
  if (entry.runId !== '' || !entry.call.id.startsWith('setup-')) return;
  const flag = shellLine(['--approve-setup', asString(asObject(entry.call.arguments).command)]);
  printNote(`simplex-hub: to run the project's setup command unasked, add ${flag}`);
}
