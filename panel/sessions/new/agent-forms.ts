import type { AgentForm } from '../agent-form.ts';
import { createConfigPair } from '../ConfigPair.tsx';
import { createModelForm } from '../ModelForm.tsx';
import { createOtherAgentForm } from './OtherAgentForm.tsx';

export type AgentKind = {
  id: string;
  label: string;
  /** False where a file names the workspace. */
  takesWorkspace: boolean;
  /** It runs its own commands, so it has no Auto mode. */
  isUnconfined?: true;
  create: () => AgentForm;
};

function createConfigsForm(): AgentForm {
  const { pair, Fields } = createConfigPair();
  return { Fields, prepare: async () => pair() };
}

/** The tabs of the new-session dialog. The first is the default. */
export const AGENT_KINDS: [AgentKind, ...AgentKind[]] = [
  { id: 'model', label: 'Model', takesWorkspace: true, create: createModelForm },
  { id: 'agent', label: 'Other agent', takesWorkspace: true, isUnconfined: true, create: createOtherAgentForm },
  { id: 'configs', label: 'Saved configurations', takesWorkspace: false, create: createConfigsForm },
];
