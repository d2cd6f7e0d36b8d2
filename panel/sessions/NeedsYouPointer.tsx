import ArrowDown from 'lucide-solid/icons/arrow-down';
import ArrowUp from 'lucide-solid/icons/arrow-up';
import { createEffect, createMemo, createSignal, type JSX, onCleanup, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { sessionState } from '../hub/session-status.ts';
import { Button } from '../ui/Button.tsx';

type Side = 'above' | 'below';

/** Points to the sessions that need a person and are scrolled out of sight, or not drawn yet. */
export default function NeedsYouPointer(props: {
  listed: Session[];
  scroller: HTMLElement;
  draw: (count: number) => void;
}): JSX.Element {
  const needy = createMemo(() => props.listed.filter((session) => sessionState(session) === 'needs-you'));
  const [hidden, setHidden] = createSignal<Partial<Record<string, Session[]>>>({});
  const linkOf = ({ id }: Session): HTMLElement | null => props.scroller.querySelector(`[data-session="${id}"] > a`);

  function sideOf(session: Session): Side | 'shown' {
    const row = linkOf(session)?.getBoundingClientRect();
    const { top, bottom } = props.scroller.getBoundingClientRect();
    const middle = row ? (row.top + row.bottom) / 2 : Number.POSITIVE_INFINITY;
    if (middle < top) return 'above';
    return middle > bottom ? 'below' : 'shown';
  }

  const look = (): void => void setHidden(Object.groupBy(needy(), sideOf));
  createEffect(look);
  const observer = new ResizeObserver(look);
  observer.observe(props.scroller);
  props.scroller.addEventListener('scroll', look, { passive: true });
  onCleanup(() => observer.disconnect());

  function reveal(side: Side): void {
    const session = hidden()[side]?.at(side === 'above' ? -1 : 0);
    if (!session) return;
    props.draw(props.listed.indexOf(session) + 1);
    linkOf(session)?.scrollIntoView({ block: 'center' });
    linkOf(session)?.focus();
  }

  return (['above', 'below'] as const).map((side) => (
    <Show when={hidden()[side]?.length}>
      {(count) => (
        <Button class="session-pointer" size="sm" data-side={side} data-tone="attention" onClick={() => reveal(side)}>
          {side === 'above' ? <ArrowUp /> : <ArrowDown />}
          {count()} {count() === 1 ? 'needs' : 'need'} you<span class="sr-only"> {side}</span>
        </Button>
      )}
    </Show>
  ));
}
