import { basename } from 'node:path';
import { CLAUDE_CODE } from './claude.ts';
import { CODEX } from './codex.ts';
import { GEMINI_CLI } from './gemini.ts';
import { OPENCODE } from './opencode.ts';
import type { AgentProfile } from './profile.ts';

export const KNOWN_AGENTS: AgentProfile[] = [CLAUDE_CODE, CODEX, GEMINI_CLI, OPENCODE];

/** Comes before the name of a stored key, in the environment of a worker. The worker decides who gets it. */
export const STORED_KEY_PREFIX = 'SIMPLEX_HUB_STORED_';

/** A guess, which the name that the agent gives itself confirms or corrects. */
export function agentNamedBy(command: string[]): AgentProfile | undefined {
  return KNOWN_AGENTS.find(({ program }) => command.some((word) => program.test(basename(word))));
}
