import { type JSX, Show } from 'solid-js';
import { useHub } from '../hub/context.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';

/** Trouble that concerns the whole hub. */
export function HubBanner(): JSX.Element {
  const hub = useHub();
  return (
    <div class="hub-banner" role="status">
      <Show when={hub.offline()}>
        <NoticeBox tone="working">Reconnecting to the hub. Workers keep running and drafts are kept.</NoticeBox>
      </Show>
      <Show when={!hub.offline() && hub.info().storageError}>
        {(cause) => (
          <NoticeBox tone="failed">
            The hub cannot write to {hub.info().dataDir}: {cause()}. Messages and approvals are refused until it can.
          </NoticeBox>
        )}
      </Show>
    </div>
  );
}
