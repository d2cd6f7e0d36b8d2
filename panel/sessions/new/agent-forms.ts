import type { Accessor, Component } from 'solid-js';
import type { SessionSpec } from '../../../protocol/session.ts';
import { createConfigPair } from '../ConfigPair.tsx';
import { createModelForm } from './ModelForm.tsx';
import { createOtherAgentForm } from './OtherAgentForm.tsx';

/** One way to say which agent a new session runs. */
export type AgentForm = {
  Fields: Component;
  /** Why the form cannot be submitted yet. */
  blocked?: Accessor<string | false>;
  /** Does what must come before the session, such as storing a key, and gives the session's spec. */
  prepare: () => Promise<SessionSpec>;
};

export type AgentKind = {
  id: string;
  label: string;
  /** False where a file names the workspace. */
  takesWorkspace: boolean;
  create: () => AgentForm;
};

function createConfigsForm(): AgentForm {
  const { pair, Fields } = createConfigPair();
  return { Fields, prepare: async () => pair() };
}

/** The tabs of the new-session dialog. The first is the default. */
export const AGENT_KINDS: [AgentKind, ...AgentKind[]] = [
  { id: 'model', label: 'Model', takesWorkspace: true, create: createModelForm },
  { id: 'agent', label: 'Other agent', takesWorkspace: true, create: createOtherAgentForm },
  { id: 'configs', label: 'Saved configurations', takesWorkspace: false, create: createConfigsForm },
];
