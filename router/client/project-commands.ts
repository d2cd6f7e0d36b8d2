import type { Approval } from '../../protocol/approvals.ts';
import { asObject, asString } from '../../protocol/json.ts';

export type ProjectCommandApproval = { purpose: 'setup' | 'check'; command: string };

/** The hub asks for itself, outside any run: about a project's commands, and about what a check wants. */
export function isAskedByHub({ runId, workerId }: Approval): boolean {
  return runId === '' && workerId === '';
}

/** `null` unless this asks to trust a command of `.simplex/project.jsonc`. The hub remembers a yes to that. */
export function projectCommandOf(approval: Approval): ProjectCommandApproval | null {
  const [, purpose] = /^This is the (\w+) command in /.exec(approval.whyAsked ?? '') ?? [];
  if (!isAskedByHub(approval) || (purpose !== 'setup' && purpose !== 'check')) return null;
  return { purpose, command: asString(asObject(approval.call.arguments).command) };
}
