import ChevronLeft from 'lucide-solid/icons/chevron-left';
import ChevronRight from 'lucide-solid/icons/chevron-right';
import { type Accessor, createMemo, createSignal, type JSX, Show, useContext } from 'solid-js';
import { IconButton } from '../ui/Button.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { pageStarts } from './pages.ts';
import { SoughtContext } from './sought.ts';
import './markdown.css';

/** Draws a long text one part at a time, so that its size never decides the page's. `growing` starts at the end. */
export function Paged(props: {
  text: string;
  growing?: boolean;
  children: (part: Accessor<string>, start: Accessor<number>) => JSX.Element;
}): JSX.Element {
  let frame: HTMLDivElement | undefined;
  const text = createMemo(() => props.text);
  const starts = createMemo(() => pageStarts(text()));
  const [chosen, setChosen] = createSignal<number>();
  const last = (): number => starts().length - 1;
  const isSought = useContext(SoughtContext);
  const opening = createMemo(() => {
    const found = starts().findIndex((at, page) => isSought(text().slice(at, starts()[page + 1])));
    if (found >= 0) return found;
    return props.growing ? last() : 0;
  });
  const index = createMemo(() => Math.min(chosen() ?? opening(), last()));
  const start = createMemo(() => starts()[index()] ?? 0);
  const part = createMemo(() => text().slice(start(), starts()[index() + 1]));

  function turn(to: number): void {
    setChosen(to);
    frame?.scrollIntoView({ block: 'nearest' });
    if (frame && frame.offsetHeight > window.innerHeight / 2) frame.scrollIntoView({ block: 'start' });
  }

  return (
    <div class="paged" ref={frame}>
      {props.children(part, start)}
      <Show when={last() > 0}>
        <div class="pager row small muted" data-resizes>
          <IconButton
            label="Previous part"
            blocked={index() === 0 && 'This is the first part'}
            onClick={() => turn(index() - 1)}
          >
            <ChevronLeft />
          </IconButton>
          <label class="row">
            Part
            <input
              type="number"
              min="1"
              max={last() + 1}
              value={index() + 1}
              onChange={(event) => turn(Math.max(0, Math.trunc(event.currentTarget.valueAsNumber || 1) - 1))}
            />
            of {last() + 1}
          </label>
          <IconButton
            label="Next part"
            blocked={index() === last() && 'This is the last part'}
            onClick={() => turn(index() + 1)}
          >
            <ChevronRight />
          </IconButton>
          <CopyButton text={text()} label="Copy all parts" />
        </div>
      </Show>
    </div>
  );
}
