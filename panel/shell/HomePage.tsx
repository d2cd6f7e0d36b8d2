import MessageSquare from 'lucide-solid/icons/message-square';
import { type JSX, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { Empty } from '../ui/Empty.tsx';
import { shortcutLabel } from '../ui/keys.ts';
import { Sidebar } from './Sidebar.tsx';
import { Welcome } from './Welcome.tsx';

/** On a phone the list of sessions is the home page; elsewhere it is always at the side. */
export function HomePage(): JSX.Element {
  const panel = usePanel();
  return (
    <Show when={!panel.phone()} fallback={<Sidebar />}>
      <h1 class="sr-only">simplex-hub</h1>
      <Show when={panel.hub.sessions.length > 0} fallback={<Welcome />}>
        <Empty icon={<MessageSquare />} title="Choose a session">
          Pick one from the list, or press {shortcutLabel('K')} to go anywhere.
        </Empty>
      </Show>
    </Show>
  );
}
