/** The files and programs that the settings name for the built-in agent on this machine. */
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type { Settings } from '../../../protocol/settings.ts';
import { isBuiltInPrompt, promptPlaces } from '../../worker/prompts/load.ts';
import { type Finding, findingsFor } from './finding.ts';

function checkPrompt({ worker: { systemPromptFile: name }, dataDir }: Settings): Finding[] {
  const places = promptPlaces(name, dataDir);
  if (isBuiltInPrompt(name) || places.some(existsSync)) return [];
  const detail = `worker.systemPromptFile "${name}" is neither built in nor a file`;
  return [findingsFor('prompt').fail(detail, `put it at ${places[0]}, or remove that setting`)];
}

/** A command with a folder or a variable in it, or a PATH of its own, is known only in a session. */
function checkServers({ mcpServers }: Settings): Finding[] {
  return Object.entries(mcpServers).flatMap(([name, { command, env, disabled }]) => {
    const isPlain = command && command === basename(command) && !command.includes('${') && !env.PATH;
    if (disabled || !isPlain || Bun.which(command)) return [];
    return findingsFor('MCP').warn(`"${command}" is not on PATH`, `install it, or correct mcpServers.${name}.command`);
  });
}

export function checkAgentFiles(settings: Settings): Finding[] {
  return settings.launcher.kind === 'builtin' ? [...checkPrompt(settings), ...checkServers(settings)] : [];
}
