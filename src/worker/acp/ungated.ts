import type { SandboxReport } from '../../../protocol/confinement.ts';
import type { AgentProfile } from '../../agents/profile.ts';

type Guards = { profile: AgentProfile | undefined; hidesHub: boolean; sandbox: SandboxReport };

/** Where the hub's hold on an agent falls short of the usual, in words for a person. */
export function whatIsUngated({ profile, hidesHub, sandbox }: Guards): string[] {
  const unknown =
    'The hub does not know this agent, and cannot make it ask. Rules, modes and approvals hold for the calls that it ' +
    'does ask about; any other runs at once, and is marked.';
  const remedy = 'In Auto mode its whole process is confined, whether it asks or not.';
  const why = sandbox.available ? 'acp.hide_hub_files is off.' : `there is no sandbox: ${sandbox.reason}`;
  return [
    ...(profile ? [] : [sandbox.available ? `${unknown} ${remedy}` : unknown]),
    ...(hidesHub
      ? []
      : [`The hub's own files, with its token and keys, are not hidden from this agent, because ${why}`]),
  ];
}
