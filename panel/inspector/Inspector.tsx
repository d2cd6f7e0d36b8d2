import { Tabs } from '@kobalte/core/tabs';
import X from 'lucide-solid/icons/x';
import { type Component, For, type JSX, onMount } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import type { SessionViewProps } from '../feed/view-props.ts';
import { sessionTitle } from '../hub/session-status.ts';
import { IconButton } from '../ui/Button.tsx';
import { TabList } from '../ui/TabList.tsx';
import { Events } from './Events.tsx';
import { Logs } from './Logs.tsx';
import { Overview } from './Overview.tsx';
import { SnapshotTab } from './SnapshotTab.tsx';
import './inspector.css';

/** Only the selected tab is mounted, so the others ask the hub for nothing. */
const TABS: { id: string; label: string; component: Component<SessionViewProps> }[] = [
  { id: 'overview', label: 'Overview', component: Overview },
  { id: 'logs', label: 'Logs', component: Logs },
  { id: 'events', label: 'Events', component: Events },
  { id: 'snapshot', label: 'Snapshot', component: SnapshotTab },
];

export default function Inspector(props: SessionViewProps): JSX.Element {
  const panel = usePanel();
  const tabs = TABS.filter(({ id }) => id !== 'snapshot' || panel.hub.can('admin'));
  let bar: HTMLDivElement | undefined;

  onMount(() => panel.narrow() && bar?.querySelector<HTMLElement>('[aria-selected=true]')?.focus());

  function close(): void {
    panel.inspect(null);
    document.getElementById('inspector-toggle')?.focus();
  }

  return (
    <Tabs
      class="inspector-tabs"
      value={panel.inspectorTab() ?? ''}
      onChange={(tab) => panel.inspectorTab() && panel.inspect(tab)}
    >
      <h1 class="inspector-title sr-only">{sessionTitle(props.session)}</h1>
      <div ref={bar} class="inspector-bar bar row">
        <TabList label="Inspector" tabs={tabs} />
        <IconButton label="Close inspector" onClick={close}>
          <X />
        </IconButton>
      </div>
      <For each={tabs}>
        {(tab) => (
          <Tabs.Content class="inspector-content" value={tab.id}>
            <tab.component session={props.session} feed={props.feed} />
          </Tabs.Content>
        )}
      </For>
    </Tabs>
  );
}
