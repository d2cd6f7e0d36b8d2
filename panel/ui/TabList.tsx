import { Tabs } from '@kobalte/core/tabs';
import { For, type JSX } from 'solid-js';
import './forms.css';

/** The row of tabs inside a Kobalte `Tabs`. */
export function TabList(props: { label: string; tabs: readonly { id: string; label: string }[] }): JSX.Element {
  return (
    <Tabs.List class="tab-list" aria-label={props.label}>
      <For each={props.tabs}>
        {(tab) => (
          <Tabs.Trigger class="tab" value={tab.id}>
            {tab.label}
          </Tabs.Trigger>
        )}
      </For>
    </Tabs.List>
  );
}
