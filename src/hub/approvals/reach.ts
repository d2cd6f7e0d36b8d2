import type { NewRule } from '../../../protocol/approvals.ts';
import { toolNamed } from '../../../protocol/tools.ts';
import { agentNamedBy } from '../../agents/known.ts';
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
  if (spec.acp) {
    const isKnown = agentNamedBy(spec.acp.command) !== undefined;
    return isKnown ? null : 'the hub does not know this agent, whose own settings decide which calls it asks about';
  }
  const hasTool = pathPrefix !== undefined || !entry?.isAgentKind;
  const isNeverAsked = entry?.kind === 'read' || entry?.kind === 'process';
  return hasTool && isNeverAsked && !abilities.takesPolicy ? 'this worker reads without asking the hub' : null;
}
