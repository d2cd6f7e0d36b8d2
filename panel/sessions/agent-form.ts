import type { Accessor, Component } from 'solid-js';
import type { SessionSpec } from '../../protocol/session.ts';

/** One way to say which agent a session runs. */
export type AgentForm = {
  Fields: Component;
  /** Why the form cannot be submitted yet. */
  blocked?: Accessor<string | false>;
  /** Does what must come before the session, such as storing a key, and gives the session's spec. */
  prepare: () => Promise<SessionSpec>;
};
