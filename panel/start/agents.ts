import { type Accessor, createMemo, createSignal, mapArray } from 'solid-js';
import { type AgentChoice, createAgentChoice } from '../sessions/new/agent-choice.tsx';

/** `section` names its part of the start box. */
export type Contender = AgentChoice & { section: string };

export type Agents = {
  /** One, or one for each try. */
  all: Accessor<Contender[]>;
  /** Gives the new one's section. */
  add: () => string;
  remove: (agent: Contender) => void;
  /** Back to one, as it is remembered. A key that was typed is dropped, or it would be stored again with each task. */
  reset: () => void;
};

export function createAgents(): Agents {
  let made = 1;
  const [sections, setSections] = createSignal(['agent-1']);
  return {
    all: createMemo(mapArray(sections, (section) => ({ ...createAgentChoice(), section }))),
    add() {
      const section = `agent-${++made}`;
      setSections([...sections(), section]);
      return section;
    },
    reset: () => void setSections([`agent-${++made}`]),
    remove: (agent) => void setSections(sections().filter((section) => section !== agent.section)),
  };
}
