import Paperclip from 'lucide-solid/icons/paperclip';
import { Index, type JSX, Show } from 'solid-js';
import type { Content } from '../../../protocol/content.ts';
import { Picture } from '../../markdown/Picture.tsx';

/** A worker shows at most 128 parts of a message; so does the panel. */
const MAX_SHOWN = 128;

export function textOfContent(content: Content[]): string {
  return content.flatMap((part) => (part.type === 'text' ? [part.raw] : [])).join('\n\n');
}

function describe(part: Content): string {
  const isAddress = part.type === 'external_ref' && part.raw !== '' && !part.raw.startsWith('data:');
  return isAddress ? part.raw.slice(0, 500) : `Attached ${part.modality.slice(0, 32)}`;
}

/** The parts of a message that are not text. */
export function Attachments(props: { content: Content[] }): JSX.Element {
  const parts = (): Content[] => props.content.filter((part) => part.type !== 'text');
  return (
    <Show when={parts().length > 0}>
      <div class="attachments">
        <Index each={parts().slice(0, MAX_SHOWN)}>
          {(part) => (
            <Show
              when={part().modality === 'image' && part().type === 'external_ref' && !part().truncated}
              fallback={
                <span class="chip">
                  <Paperclip />
                  <span class="truncate">{describe(part())}</span>
                </span>
              }
            >
              <Picture src={part().raw} alt="Attached image" />
            </Show>
          )}
        </Index>
        <Show when={parts().length > MAX_SHOWN}>
          <span class="chip">and {parts().length - MAX_SHOWN} more</span>
        </Show>
      </div>
    </Show>
  );
}
