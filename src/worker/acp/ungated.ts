import { join } from 'node:path';
import type { SandboxReport } from '../../../protocol/confinement.ts';
import type { AgentProfile } from '../../agents/profile.ts';
import { readSmallFile } from '../sandbox/policy/git-config.ts';
import { entryAt } from '../sandbox/policy/paths.ts';

type Guards = { profile: AgentProfile | undefined; workspace: string; hidesHub: boolean; sandbox: SandboxReport };

function namesPrograms(path: string): boolean {
  return entryAt(path)?.isDirectory() || /hooks|mcp|plugin|helper|command/i.test(readSmallFile(path) ?? '');
}

/** Where the hub's hold on an agent falls short of the usual, in words for a person. */
export function whatIsUngated({ profile, workspace, hidesHub, sandbox }: Guards): string[] {
  const unknown =
    'The hub does not know this agent, and cannot make it ask. Rules, modes and approvals hold for the calls that it ' +
    'does ask about; any other runs at once, and is marked.';
  const remedy = 'In Auto mode its whole process is confined, whether it asks or not.';
  const why = sandbox.available ? 'acp.hide_hub_files is off.' : `there is no sandbox: ${sandbox.reason}`;
  const own = (profile?.projectSettings ?? []).filter((name) => namesPrograms(join(workspace, name)));
  const started = `The agent obeys this repository's ${own.join(' and ')}, and starts the programs named there without asking.`;
  return [
    ...(own.length === 0 ? [] : [sandbox.available ? `${started} ${remedy}` : started]),
    ...(profile ? [] : [sandbox.available ? `${unknown} ${remedy}` : unknown]),
    ...(hidesHub
      ? []
      : [`The hub's own files, with its token and keys, are not hidden from this agent, because ${why}`]),
  ];
}
