import Brain from 'lucide-solid/icons/brain';
import { type JSX, Show } from 'solid-js';
import { Paged } from '../../markdown/Paged.tsx';
import { Line } from '../base/Line.tsx';

const GLIMPSE_CHARS = 200;

/** Always plain text. While it grows, its line shows the latest thought instead of the first. */
export function Reasoning(props: { id: string; text: string; truncated?: boolean; growing?: boolean }): JSX.Element {
  const glimpse = (): string | undefined =>
    props.growing
      ? props.text
          .slice(-2000)
          .trim()
          .split(/\n|(?<=[.?!]) /)
          .at(-1)
          ?.slice(0, GLIMPSE_CHARS)
      : props.text.slice(0, GLIMPSE_CHARS);
  return (
    <Line
      id={props.id}
      icon={<Brain />}
      summary={
        <>
          <span class="line-action muted">Reasoning</span>
          <span class="line-glimpse truncate grow muted">{glimpse()}</span>
        </>
      }
    >
      <Paged text={props.text} growing={props.growing}>
        {(part) => <p class="plain-text muted">{part()}</p>}
      </Paged>
      <Show when={props.truncated}>
        <p class="small muted">The worker sent only the start of this reasoning.</p>
      </Show>
    </Line>
  );
}
