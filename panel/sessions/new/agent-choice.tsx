import { Tabs } from '@kobalte/core/tabs';
import {
  type Accessor,
  type Component,
  createMemo,
  createSignal,
  For,
  getOwner,
  type JSX,
  runWithOwner,
} from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { readStored, writeStored } from '../../hub/stored.ts';
import { TabList } from '../../ui/TabList.tsx';
import type { AgentForm } from '../agent-form.ts';
import { AGENT_KINDS, type AgentKind } from './agent-forms.ts';

/** Which agent a new session gets: a kind, on a tab, and that kind's form. */
export type AgentChoice = {
  kind: Accessor<AgentKind>;
  form: Accessor<AgentForm>;
  label: Accessor<string>;
  /** Has the next choice start on this tab. */
  remember: () => void;
  Fields: Component;
};

export function createAgentChoice(): AgentChoice {
  const owner = getOwner();
  const [chosenId, setChosenId] = createSignal(readStored<string>('last-kind'));
  // Each is made once, so that what was typed on one tab is still there after a look at another.
  const forms = new Map<AgentKind, AgentForm>();

  function formOf(kind: AgentKind): AgentForm {
    const form = forms.get(kind) ?? runWithOwner(owner, kind.create);
    if (!form) throw new Error(`the form for "${kind.label}" could not be made`);
    forms.set(kind, form);
    return form;
  }

  /** Someone who has no key but an agent that is signed in starts with that. */
  function firstReady(): AgentKind {
    const [first, ...others] = AGENT_KINDS;
    if (formOf(first).blocked?.() || !formOf(first).lacks?.()) return first;
    return others.find((kind) => !formOf(kind).blocked?.() && formOf(kind).lacks?.() === false) ?? first;
  }

  const kind = createMemo(() => AGENT_KINDS.find(({ id }) => id === chosenId()) ?? firstReady());
  const form = createMemo(() => formOf(kind()));

  const Fields = (): JSX.Element => (
    <Tabs class="stack" value={kind().id} onChange={setChosenId} onFocusIn={() => setChosenId(kind().id)}>
      <TabList label="Agent" tabs={AGENT_KINDS} />
      <For each={AGENT_KINDS}>
        {(each) => (
          <Tabs.Content class="stack" value={each.id}>
            <Dynamic component={formOf(each).Fields} />
          </Tabs.Content>
        )}
      </For>
    </Tabs>
  );

  return {
    kind,
    form,
    label: () => form().label?.() || kind().label,
    remember: () => void writeStored('last-kind', kind().id),
    Fields,
  };
}
