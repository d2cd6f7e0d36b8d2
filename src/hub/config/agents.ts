/** Other agents that a session can run in place of a model. */

import { homedir } from 'node:os';
import type { CommandArgument, WordPart } from 'unbash';
import type { AgentState } from '../../../protocol/agents.ts';
import { agentNamedBy, KNOWN_AGENTS } from '../../agents/known.ts';
import type { AgentProfile } from '../../agents/profile.ts';
import { HubError } from '../../system/errors.ts';
import type { Keys } from './keys.ts';

function stateOf(agent: AgentProfile, environment: NodeJS.ProcessEnv, keys: Keys): AgentState['state'] {
  if (!Bun.which(agent.command[0] ?? '', { PATH: environment.PATH ?? '' })) return 'not-installed';
  return agent.isSignedIn(environment) || agent.keyNames.some((name) => keys.has(name)) ? 'ready' : 'not-signed-in';
}

/** Of every known agent, or only of the one that `startedBy` names. */
export function agentStates(environment: NodeJS.ProcessEnv, keys: Keys, startedBy?: string[]): AgentState[] {
  const wanted = KNOWN_AGENTS.filter((agent) => !startedBy || agent === agentNamedBy(startedBy));
  return wanted.map((agent) => {
    const { name, command, install, login, keyNames } = agent;
    return { name, command, state: stateOf(agent, environment, keys), install, login, keyNames };
  });
}

function isLiteral(part: WordPart): boolean {
  if (part.type === 'DoubleQuoted') return part.parts.every(isLiteral);
  return ['Literal', 'SingleQuoted', 'AnsiCQuoted'].includes(part.type);
}

function refuse(why: string): never {
  throw new HubError('invalid_session', `the agent's command ${why}`);
}

function readWord(word: CommandArgument): string {
  if (word.type !== 'Word' || !(word.parts ?? []).every(isLiteral)) {
    refuse(`is not run by a shell, so nothing expands ${word.text}; write it out, or put it in single quotes`);
  }
  return /^~(\/|$)/.test(word.text) ? homedir() + word.value.slice(1) : word.value;
}

/** A command line's words, as a shell would split them. Whatever would need a shell to run is refused. A known agent's everyday name stands for its command. */
export async function splitCommand(line: string): Promise<string[]> {
  const { commands, errors } = (await import('unbash')).parse(line);
  if (errors?.[0]) refuse(`cannot be read: ${errors[0].message}`);
  const { command, background } = commands[0] ?? refuse('is empty');
  if (commands.length > 1 || background || command.type !== 'Command' || command.redirects.length > 0) {
    refuse("must be one program with its arguments; for a pipe, list or redirection use sh -c '...'");
  }
  if (!command.name || command.prefix.length > 0)
    refuse('must start with a program; set variables with env NAME=value');
  const words = [command.name, ...command.args].map(readWord);
  return KNOWN_AGENTS.find(({ shortName }) => words.length === 1 && words[0] === shortName)?.command ?? words;
}
