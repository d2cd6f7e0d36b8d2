import type { NewRule } from '../../../protocol/approvals.ts';
import { toolNamed } from '../../../protocol/tools.ts';
import type { SessionRecord } from '../sessions/session.ts';

/** Why the session's worker, as last seen, can do what a deny rule forbids without asking; `null` if it cannot. */
export function whyUnenforced(
  { effect, tool, pathPrefix }: NewRule,
  { abilities, spec }: SessionRecord,
): string | null {
  const entry = toolNamed(tool);
  if (effect !== 'deny' || !abilities) return null;
  if (entry?.kind === 'network') {
    return abilities.sandbox.available ? null : 'this worker has no sandbox, so its commands connect without asking';
  }
  const isAgents = entry?.isAgentKind === true || tool.startsWith('other.');
  const hasTool = pathPrefix !== undefined || isAgents === (spec.acp !== undefined);
  if (!hasTool) return null;
  const isNeverAsked = entry === undefined || entry.kind === 'read' || entry.kind === 'process';
  if (spec.acp) return isNeverAsked ? "another agent's own settings decide which calls it asks about" : null;
  return isNeverAsked && entry && !abilities.takesPolicy ? 'this worker reads without asking the hub' : null;
}
