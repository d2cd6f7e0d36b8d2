import { createEffect, createMemo, createSignal, For, type JSX, on, Show, untrack } from 'solid-js';
import { Virtualizer, type VirtualizerHandle } from 'virtua/solid';
import { plural } from '../../../protocol/transcript/notices.ts';
import { createColourer } from './colours.ts';
import { LineText } from './LineText.tsx';
import {
  type CodeLine,
  type DiffLayout,
  type DiffRow,
  diffRowsOf,
  lineAfterChange,
  linesInRow,
  placeOfLine,
  SIGNS,
} from './lines.ts';
import '../../markdown/markdown.css';
import './diff.css';

const ROW_PX = 20;

type Drawn = { rows: DiffRow[]; place?: { line: CodeLine; offset: number } };

function lineName(line: CodeLine): string {
  const place = placeOfLine(line);
  return `${place.side === 'old' ? 'removed line' : 'line'} ${place.line}`;
}

/** One file's diff. It draws only the rows in view, and keeps the line being read in place when the diff changes. */
export function DiffLines(props: {
  path: string;
  lines: CodeLine[];
  layout: DiffLayout;
  marksCrlf: boolean;
  onComment: (line: CodeLine) => void;
  below: (line: CodeLine) => JSX.Element;
}): JSX.Element {
  let list: VirtualizerHandle | undefined;
  let scroller: HTMLElement | undefined;
  const [cursor, setCursor] = createSignal<CodeLine>();
  const colourer = createMemo(() => createColourer(props.path, props.lines));
  const digits = createMemo(() => String(Math.max(props.lines.at(-1)?.old ?? 0, props.lines.at(-1)?.new ?? 0)).length);

  function topOf(rows: DiffRow[]): Drawn['place'] {
    if (!list) return undefined;
    const top = list.findItemIndex(list.scrollOffset);
    const index = rows[top]?.kind === 'gap' ? top + 1 : top;
    const [line] = linesInRow(rows[index]);
    return line && { line, offset: list.scrollOffset - list.getItemOffset(index) };
  }

  const drawn = createMemo<Drawn>(
    (before) => ({
      rows: diffRowsOf(props.lines, props.layout),
      place: untrack(() => (list?.scrollOffset ? topOf(before.rows) : undefined)),
    }),
    { rows: [] },
  );
  const rowOf = (line: CodeLine): number => drawn().rows.findIndex((row) => linesInRow(row).includes(line));

  createEffect(
    on(drawn, ({ place }) => {
      setCursor((line) => line && lineAfterChange(props.lines, line));
      const line = place && lineAfterChange(props.lines, place.line);
      if (line) list?.scrollToIndex(rowOf(line), { offset: place.offset });
    }),
  );

  function onKeyDown(event: KeyboardEvent): void {
    if (event.target !== scroller || event.ctrlKey || event.metaKey || event.altKey) return;
    const current = cursor();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      const next = current ? props.lines[current.index + step] : topOf(drawn().rows)?.line;
      if (next) list?.scrollToIndex(rowOf(setCursor(next)), { align: 'nearest' });
    } else if (event.key === 'Enter' || event.key === 'c') {
      const line = current ?? topOf(drawn().rows)?.line;
      if (line) props.onComment(line);
    } else return;
    event.preventDefault();
  }

  const Half = (half: { line: CodeLine | undefined; sides: ('old' | 'new')[] }): JSX.Element => (
    <Show when={half.line} keyed fallback={<div class="changes-line" data-kind="none" />}>
      {(line) => (
        <div class="changes-line" data-kind={line.kind} data-current={cursor() === line || undefined}>
          <button
            type="button"
            class="changes-gutter"
            tabIndex={-1}
            aria-label={`Comment on ${lineName(line)}`}
            onClick={() => props.onComment(setCursor(line))}
          >
            <For each={half.sides}>
              {(side) => <span data-number={line.kind === (side === 'old' ? 'added' : 'removed') ? '' : line[side]} />}
            </For>
          </button>
          <span class="changes-sign">{SIGNS[line.kind]}</span>
          <LineText line={line} pieces={colourer()(line)} marksCrlf={props.marksCrlf} />
        </div>
      )}
    </Show>
  );

  function draw(row: DiffRow): JSX.Element {
    switch (row.kind) {
      case 'gap':
        return <p class="changes-gap muted small">{plural(row.count, 'unchanged line')}</p>;
      case 'line':
        return <Half line={row.line} sides={['old', 'new']} />;
      case 'pair':
        return (
          <div class="changes-pair">
            <Half line={row.left} sides={['old']} />
            <Half line={row.right} sides={['new']} />
          </div>
        );
    }
  }

  return (
    <>
      <section
        ref={scroller}
        id="changes-diff"
        class="changes-diff"
        aria-label="Diff"
        aria-keyshortcuts="ArrowUp ArrowDown Enter"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
        tabindex="0"
        style={{ '--digits': digits() }}
        onKeyDown={onKeyDown}
        // A cursor that was scrolled out of sight would pull the view back with the next arrow key.
        onWheel={() => setCursor(undefined)}
      >
        <Virtualizer ref={(handle) => (list = handle)} data={drawn().rows} itemSize={ROW_PX} bufferSize={400}>
          {(row) => (
            <>
              {draw(row)}
              <For each={linesInRow(row)}>{props.below}</For>
            </>
          )}
        </Virtualizer>
      </section>
      <p class="sr-only" aria-live="polite">
        <Show when={cursor()}>{(line) => `${lineName(line())}: ${line().text.slice(0, 200)}`}</Show>
      </p>
    </>
  );
}
