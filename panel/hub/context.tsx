import { type Accessor, createContext, useContext } from 'solid-js';
import type { Approval } from '../../protocol/approvals.ts';
import type { Scope } from '../../protocol/scopes.ts';
import type { Session } from '../../protocol/session.ts';
import type { HubClient } from '../../router/client/core.ts';

export type HubInfo = Awaited<ReturnType<HubClient['hub']['info']['query']>>;

/** The hub as this page last saw it. Sessions and approvals are stores: each keeps its identity while it changes. */
export type HubMirror = {
  client: HubClient;
  token: string;
  info: Accessor<HubInfo>;
  /** Whether this page's token has the scope. What it cannot do is not offered. */
  can: (scope: Scope) => boolean;
  /** Newest first, so that activity never reorders them. */
  readonly sessions: readonly Session[];
  session: (id: string) => Session | undefined;
  /** What to call a session, also one that is gone. */
  titleOf: (id: string) => string;
  /** Oldest first. */
  approvals: readonly Approval[];
  /** Why nothing can be asked of the hub now. Controls show it instead of queueing an action for later. */
  offline: Accessor<string | false>;
};

export const HubContext = createContext<HubMirror>();

export function useHub(): HubMirror {
  const hub = useContext(HubContext);
  if (!hub) throw new Error('useHub needs a HubContext provider above it');
  return hub;
}
