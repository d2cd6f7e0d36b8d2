import { KNOWN_AGENTS } from '../../agents/known.ts';
import type { AgentProfile } from '../../agents/profile.ts';
import { HubError } from '../../system/errors.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import { newTerminalSchema } from '../terminal/schemas.ts';
import type { Terminals } from '../terminal/terminals.ts';
import type { Lifecycle } from './lifecycle.ts';
import type { Updater } from './updater.ts';

type Services = {
  sessions: Sessions;
  lifecycle: Lifecycle;
  updater: Updater;
  checkouts: Checkouts;
  terminals: Terminals;
};

/** A terminal belongs to a session. Before there is one, each agent has an archived one for its logins. */
async function loginSession({ sessions, lifecycle, updater }: Services, agent: AgentProfile): Promise<SessionState> {
  const id = `sign-in-${agent.command[0]}`;
  const known = sessions.all().find((each) => each.id === id);
  if (known) return known;
  const session = await lifecycle.create(id, { acp: { command: agent.command } });
  await updater.update(session, { title: `Sign in to ${agent.name}`, archived: true });
  return session;
}

export async function signIn(
  hub: Services,
  { name, sessionId }: { name: string; sessionId?: string },
): Promise<{ sessionId: string; terminalId: string }> {
  const agent = KNOWN_AGENTS.find((each) => each.name === name);
  if (!agent) {
    const names = KNOWN_AGENTS.map((each) => each.name).join(', ');
    throw new HubError('not_found', `the hub knows no agent "${name}"; it knows: ${names}`);
  }
  const session = sessionId === undefined ? await loginSession(hub, agent) : hub.sessions.get(sessionId);
  await hub.checkouts.ensure(session);
  const terminal = await hub.terminals.create(
    session,
    newTerminalSchema.parse({ name: 'Sign in', command: agent.login }),
  );
  return { sessionId: session.id, terminalId: terminal.id };
}
