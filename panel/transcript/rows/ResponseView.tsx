import Scissors from 'lucide-solid/icons/scissors';
import { createMemo, createSignal, type JSX, Show } from 'solid-js';
import type { Content } from '../../../protocol/content.ts';
import { readContent } from '../../../protocol/read-events.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { ResponseRow } from '../../../protocol/transcript/rows.ts';
import { Markdown } from '../../markdown/Markdown.tsx';
import { Button } from '../../ui/Button.tsx';
import { CopyButton } from '../../ui/CopyButton.tsx';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { useTranscript } from '../base/context.ts';
import { Attachments, textOfContent } from './Attachments.tsx';
import { Reasoning } from './Reasoning.tsx';

export function ResponseView(props: { row: ResponseRow }): JSX.Element {
  const { feed, session } = useTranscript();
  const [whole, setWhole] = createSignal<Content[]>();
  const [attempt, setAttempt] = createSignal<{ error?: string }>();
  const content = (): Content[] => whole() ?? props.row.content;
  const text = createMemo(() => textOfContent(content()));

  function obstacle(): string | false {
    if (!session().connected) return 'Only a connected worker can send the rest';
    return !!attempt() && !attempt()?.error && 'Loading';
  }

  async function fetchWhole(): Promise<void> {
    if (!props.row.source) return;
    setAttempt({});
    try {
      setWhole(readContent(await feed().fetchAnswer(props.row.source)));
    } catch (error) {
      setAttempt({ error: errorMessage(error) });
    }
  }

  return (
    <>
      <Show when={props.row.reasoning}>
        {(part) => <Reasoning id={props.row.key} text={part().raw} truncated={part().truncated} />}
      </Show>
      <Show when={text()}>
        <div class="response">
          <span class="sr-only">Agent: </span>
          <Markdown text={text()} />
          <CopyButton class="response-copy" text={text()} label="Copy as Markdown" />
        </div>
      </Show>
      <Attachments content={content()} />
      <Show when={props.row.interrupted}>
        <p class="remark">
          <Scissors />
          Cut short
        </p>
      </Show>
      <Show when={props.row.shortened && !whole()}>
        <NoticeBox
          actions={
            <Show when={props.row.source}>
              <Button size="sm" blocked={obstacle()} onClick={fetchWhole} data-resizes>
                Load full text
              </Button>
            </Show>
          }
        >
          The worker shortened this answer.
          <Show when={attempt()?.error}>
            {(error) => <p class="small muted">The rest could not be loaded: {error()}</p>}
          </Show>
        </NoticeBox>
      </Show>
    </>
  );
}
