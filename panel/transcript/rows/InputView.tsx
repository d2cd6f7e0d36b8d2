import Archive from 'lucide-solid/icons/archive';
import CornerDownRight from 'lucide-solid/icons/corner-down-right';
import Play from 'lucide-solid/icons/play';
import { createMemo, type JSX, Show } from 'solid-js';
import type { Content, InputPart } from '../../../protocol/content.ts';
import type { InputRow } from '../../../protocol/transcript/rows.ts';
import { May } from '../../hub/May.tsx';
import { Paged } from '../../markdown/Paged.tsx';
import { Button } from '../../ui/Button.tsx';
import { formatMoment } from '../../ui/time.ts';
import { useTranscript } from '../base/context.ts';
import { Attachments, textOfContent } from './Attachments.tsx';

/** A longer message is cut to a few lines until it is opened. */
const BRIEF_CHARS = 1200;
const BRIEF_LINES = 14;

/** The hub checked each part as it took the message, so one that was not shortened since can be sent again. */
function isWhole(part: Content): part is InputPart {
  return !part.truncated && !part.omitted;
}

/** What the operator sent, as they typed it. */
export function InputView(props: { row: InputRow }): JSX.Element {
  const { session, isOpen, toggle, onPutBack, slots } = useTranscript();
  const text = createMemo(() => textOfContent(props.row.content ?? []));
  const brief = createMemo(() => text().slice(0, BRIEF_CHARS).split('\n', BRIEF_LINES).join('\n'));
  const long = (): boolean => text().length > brief().length + 200;

  function standing(): { tone: string; text: string } | null {
    const { state, reason } = props.row;
    if (state === 'rejected') return { tone: 'failed', text: `Refused by the worker${reason && `: ${reason}`}` };
    if (state === 'unknown') {
      return {
        tone: 'attention',
        text: 'The worker never confirmed this, and it was not sent again. It may not have run.',
      };
    }
    return null;
  }

  const continuing = (): string => (props.row.unprompted ? 'The agent went on by itself' : 'Continue run');

  function sendable(): InputPart[] | undefined {
    const { content } = props.row;
    return standing() && !session().parent && content?.length && content.every(isWhole) ? content : undefined;
  }

  return (
    <div class="input">
      <Show when={props.row.sender}>
        <p class="input-steered row muted small">From {props.row.sender}</p>
      </Show>
      <Show when={props.row.steered}>
        <p class="input-steered row muted small">
          <CornerDownRight />
          Steered this run
        </p>
      </Show>
      <Show
        when={props.row.operation === 'message'}
        fallback={
          <p class="input-bubble row">
            {props.row.operation === 'compact' ? <Archive /> : <Play />}
            {props.row.operation === 'compact' ? 'Compact context' : continuing()}
          </p>
        }
      >
        <div class="input-bubble" title={props.row.at ? formatMoment(props.row.at) : undefined}>
          <span class="sr-only">{props.row.sender ? '' : 'You: '}</span>
          <Show
            when={props.row.content}
            fallback={<span class="muted">The log does not hold this message’s text.</span>}
          >
            <Paged text={long() && !isOpen(props.row.key) ? `${brief().toWellFormed()}…` : text()}>
              {(part) => <p class="plain-text">{part()}</p>}
            </Paged>
            <Show when={long()}>
              <button
                type="button"
                class="text-button"
                aria-expanded={isOpen(props.row.key)}
                onClick={() => toggle(props.row.key)}
              >
                {isOpen(props.row.key) ? 'Show less' : 'Show all'}
              </button>
            </Show>
            <Show when={props.row.content?.some((part) => part.truncated)}>
              <p class="small muted">The worker kept only the start of this message for display.</p>
            </Show>
            <Attachments content={props.row.content ?? []} />
          </Show>
        </div>
      </Show>
      <slots.MessageActions row={props.row} />
      <Show when={standing()}>
        {(note) => (
          <p class="input-standing small" data-tone={note().tone}>
            {note().text}
          </p>
        )}
      </Show>
      <Show when={sendable()}>
        {(content) => (
          <May scope="send">
            <Button size="sm" onClick={() => onPutBack(content())}>
              Put back in the composer
            </Button>
          </May>
        )}
      </Show>
    </div>
  );
}
