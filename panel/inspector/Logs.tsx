import { createEffect, createSignal, type JSX, on, Show } from 'solid-js';
import type { SessionViewProps } from '../feed/view-props.ts';
import { useHub } from '../hub/context.tsx';
import { createSubscription } from '../hub/subscription.ts';
import { CopyButton } from '../ui/CopyButton.tsx';
import { Empty } from '../ui/Empty.tsx';

type Tail = { lines: string[]; dropped: boolean; path: string | null };

export function Logs(props: SessionViewProps): JSX.Element {
  const { client } = useHub();
  const [tail, setTail] = createSignal<Tail>();
  const problem = createSubscription(client.session.onLogs, { id: props.session.id }, (next) => setTail(next));
  const text = (): string => tail()?.lines.join('\n') ?? '';
  let scroller: HTMLPreElement | undefined;
  let following = true;

  createEffect(on(tail, () => following && scroller?.scrollTo({ top: scroller.scrollHeight })));

  return (
    <Show
      when={text()}
      fallback={
        <Empty title={problem() ? 'The logs could not be read' : 'No output'}>
          {problem() ?? 'The worker has printed nothing. What it prints appears here as it happens.'}
        </Empty>
      }
    >
      <div class="inspector-tools row muted small">
        <span class="grow truncate" title={tail()?.path ?? undefined}>
          {tail()?.dropped ? 'The newest lines; earlier ones are in the log file' : 'Live worker output'}
        </span>
        <CopyButton text={text()} label="Copy the logs" />
      </div>
      <pre
        ref={scroller}
        class="inspector-scroll inspector-text"
        role="log"
        aria-label="Worker output"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        tabIndex={0}
        onScroll={({ currentTarget: box }) => {
          following = box.scrollHeight - box.scrollTop - box.clientHeight < 24;
        }}
      >
        {text()}
      </pre>
    </Show>
  );
}
