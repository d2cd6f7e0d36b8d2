import Unplug from 'lucide-solid/icons/unplug';
import { createMemo, type JSX, Show } from 'solid-js';
import type { Row } from '../../../protocol/transcript/rows.ts';
import { Markdown } from '../../markdown/Markdown.tsx';
import { Spinner } from '../../ui/Spinner.tsx';
import { useTranscript } from '../base/context.ts';
import { Reasoning } from './Reasoning.tsx';

/** The run under way: the reply as it is written, or what is being waited for. `before` is the rows just above. */
export function Activity(props: { before: Row[] }): JSX.Element {
  const { feed, session } = useTranscript();
  const running = createMemo(() => session().activeRunId !== null && !feed().hasNewer());
  const draft = createMemo(() => (running() ? feed().draft() : null));

  const cue = createMemo((): { text: string; hint?: string } | null => {
    const last = props.before.findLast((row) => row.kind !== 'notice');
    if (!running() || last?.kind === 'outcome') return null;
    if (!session().connected) return { text: 'The worker is disconnected', hint: 'Its run may still be going on.' };
    const closest = props.before.at(-1);
    if (closest?.kind === 'notice' && closest.code === 'cancel') return { text: 'Cancelling' };
    if (props.before.some((row) => row.kind === 'tool' && row.open)) return null;
    if (last?.kind === 'input' && last.operation === 'compact') return { text: 'Compacting the context' };
    if (draft()) return { text: draft()?.text ? 'Writing' : 'Thinking' };
    const streams = session().worker?.capabilities.includes('model-stream');
    return { text: 'Waiting for the model', hint: streams ? undefined : 'The reply appears when it is complete.' };
  });

  return (
    <div class="transcript-row" data-kind="live">
      <Show when={draft()?.reasoning}>{(text) => <Reasoning id="live" text={text()} growing />}</Show>
      <Show when={draft()?.text}>
        {(text) => (
          <div class="response" aria-busy="true">
            <Markdown text={text()} growing />
          </div>
        )}
      </Show>
      <div role="status">
        <Show when={cue()}>
          {(shown) => (
            <p class="remark" data-tone={session().connected ? 'working' : 'neutral'}>
              {session().connected ? <Spinner /> : <Unplug />}
              <span>
                {shown().text} <span class="remark-hint">{shown().hint}</span>
              </span>
            </p>
          )}
        </Show>
      </div>
    </div>
  );
}
