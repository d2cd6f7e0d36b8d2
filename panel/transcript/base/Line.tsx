import ChevronRight from 'lucide-solid/icons/chevron-right';
import { type JSX, Show } from 'solid-js';
import { useTranscript } from './context.ts';

/** One line that opens to its detail. The detail is drawn only while open. */
export function Line(props: {
  id: string;
  icon?: JSX.Element;
  summary: JSX.Element;
  children: JSX.Element;
}): JSX.Element {
  const { isOpen, toggle } = useTranscript();
  return (
    <>
      <button type="button" class="line" aria-expanded={isOpen(props.id)} onClick={() => toggle(props.id)}>
        {props.icon}
        {props.summary}
        <ChevronRight class="line-chevron" />
      </button>
      <Show when={isOpen(props.id)}>
        <div class="line-detail">{props.children}</div>
      </Show>
    </>
  );
}
