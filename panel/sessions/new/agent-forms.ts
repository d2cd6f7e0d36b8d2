import type { AgentForm } from '../agent-form.ts';
import { createConfigPair } from '../ConfigPair.tsx';
import { createModelForm } from '../ModelForm.tsx';
import { createOtherAgentForm } from './OtherAgentForm.tsx';

export type AgentKind = {
  id: string;
  label: string;
  create: () => AgentForm;
};

function createConfigsForm(): AgentForm {
  const { pair, Fields } = createConfigPair();
  return { Fields, label: () => pair().workerConfig, prepare: async () => pair() };
}

/** The tabs under which an agent is chosen. The first is the default. */
export const AGENT_KINDS: [AgentKind, ...AgentKind[]] = [
  { id: 'model', label: 'Model', create: createModelForm },
  { id: 'agent', label: 'Other agent', create: createOtherAgentForm },
  { id: 'configs', label: 'Saved configurations', create: createConfigsForm },
];
