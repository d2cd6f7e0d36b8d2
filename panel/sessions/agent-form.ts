import type { Accessor, Component } from 'solid-js';
import type { SessionSpec } from '../../protocol/session.ts';

/** One way to say which agent a session runs. */
export type AgentForm = {
  Fields: Component;
  /** Why the form cannot be submitted yet. */
  blocked?: Accessor<string | false>;
  /** A few words for the choice, such as the model's name. */
  label?: Accessor<string>;
  /** True while the user has something to supply, such as a key or a login. */
  lacks?: Accessor<boolean>;
  /** Keys that were typed, by variable. They are stored only once the session has been made or changed. */
  keys?: () => Record<string, string>;
  /** Gives the session's spec, or throws what is wrong with the choice. It changes nothing on the hub. */
  prepare: () => Promise<SessionSpec>;
};
