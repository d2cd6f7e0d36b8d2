import RefreshCw from 'lucide-solid/icons/refresh-cw';
import { createMemo, type JSX, Show } from 'solid-js';
import type { SessionViewProps } from '../feed/view-props.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { IconButton } from '../ui/Button.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { RawText } from './RawText.tsx';

/** The worker's own saved state, read again when a run starts or ends. Nothing here can change it. */
export function SnapshotTab(props: SessionViewProps): JSX.Element {
  const hub = useHub();
  const run = createMemo(() => props.session.activeRunId);
  const snapshot = createQuery(() => {
    run();
    return hub.client.session.snapshot.query({ id: props.session.id });
  });
  const path = (): string | undefined => snapshot.value()?.files.state;

  function caption(): string {
    if (snapshot.error() || path()) return 'The worker’s saved state, read-only';
    return snapshot.value() ? 'Nothing is saved yet. Send a message first.' : 'Reading';
  }

  return (
    <>
      <div class="inspector-tools row muted small">
        <span class="grow truncate" title={path()}>
          {caption()}
        </span>
        <IconButton label="Read the snapshot again" blocked={hub.offline()} onClick={snapshot.reload}>
          <RefreshCw />
        </IconButton>
      </div>
      <div class="inspector-scroll">
        <Show when={snapshot.error() ?? snapshot.value()?.stateError}>
          {(cause) => <NoticeBox tone="failed">{cause()}</NoticeBox>}
        </Show>
        <Show when={snapshot.value()?.readable}>{(text) => <RawText text={text()} name="readable.md" />}</Show>
        <Show when={snapshot.value()?.state}>
          {(state) => <RawText text={JSON.stringify(state(), null, 2)} name="state.json" />}
        </Show>
      </div>
    </>
  );
}
