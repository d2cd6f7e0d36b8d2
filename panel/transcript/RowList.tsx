import ArrowDown from 'lucide-solid/icons/arrow-down';
import { createEffect, createMemo, createSignal, type JSX, on, onCleanup, Show, untrack } from 'solid-js';
import { Virtualizer, type VirtualizerHandle } from 'virtua/solid';
import { findRow } from '../../protocol/transcript/rows.ts';
import type { SessionFeed } from '../feed/feed.ts';
import { Button } from '../ui/Button.tsx';
import type { Target } from './base/found.ts';
import { createReadingPosition } from './reading-position.ts';

/** The key of the row that shows the run under way. It moves as rows arrive, so it is never an anchor. */
export const LIVE_KEY = 'live';

/** The height of the strip above and below the rows, where paging shows. */
const EDGE_PX = 40;
/** The next page is fetched this far before the reader needs it. */
const PAGING_PX = 800;

/** `restore` is where the row being read must be put, when the list cannot keep it in place by itself. */
type Layout = { keys: string[]; shift: boolean; restore?: { index: number; offset: number } };

/** Draws the rows in view, pages at both ends, and keeps the reader's place whatever happens to the list. */
export function RowList(props: {
  feed: SessionFeed;
  keys: string[];
  target?: Target;
  /** Must put the key among `keys`. */
  onFound(key: string | undefined): void;
  /** `onMarked` takes how far down its row a hit is. */
  children: (key: string, onMarked: (offset: number) => void) => JSX.Element;
}): JSX.Element {
  const [scroller, setScroller] = createSignal<HTMLElement>();
  let list: VirtualizerHandle | undefined;

  const position = createReadingPosition({
    canFollow: () => !props.feed.hasNewer(),
    onMove(direction) {
      // Read from the element: the list hears of this scroll later, and still has the position before it.
      const box = scroller();
      if (!box) return;
      const below = box.scrollHeight - box.scrollTop - box.clientHeight;
      if (direction === 'up' && box.scrollTop < PAGING_PX) void props.feed.loadOlder();
      if (direction === 'down' && below < PAGING_PX) void props.feed.loadNewer();
    },
  });
  createEffect(() => props.feed.setFollowing(position.following()));

  const layout = createMemo<Layout>(
    (before) => {
      const { keys } = props;
      const anchor = list && !untrack(position.following) && findAnchor(list, before.keys, keys);
      if (!anchor || anchor.to === anchor.from) return { keys, shift: false };
      if (anchor.to - anchor.from === keys.length - before.keys.length) return { keys, shift: true };
      return { keys, shift: false, restore: { index: anchor.to, offset: anchor.offset } };
    },
    { keys: [], shift: false },
  );

  function settle(): void {
    position.settle();
    // Most entries draw nothing, so a page can be too short to scroll.
    const short = list && list.viewportSize > 0 && list.scrollSize <= list.viewportSize;
    if (short && !props.feed.crowded() && !props.feed.problem()) void props.feed.loadOlder();
  }

  createEffect(
    on(layout, ({ restore }) => {
      if (restore) list?.scrollToIndex(restore.index, { offset: restore.offset });
      requestAnimationFrame(settle);
      position.settle();
    }),
  );

  const { reader } = props.feed;
  const place = (): string | undefined => props.target && JSON.stringify(props.target);
  let shownAt = place();
  /** Only on arrival: the row is drawn anew whenever it is scrolled back into view. */
  let isArriving = false;
  onCleanup(() => {
    const { keys } = layout();
    const anchor = list && !position.following() ? findAnchor(list, keys, keys) : null;
    reader.place = anchor ? { key: keys[anchor.from] ?? '', offset: anchor.offset, at: shownAt } : undefined;
  });

  function returnToPlace(): boolean {
    const left = reader.place;
    reader.place = undefined;
    shownAt = place();
    const index = props.keys.indexOf(left?.key ?? '');
    if (!left || index < 0 || (shownAt !== undefined && shownAt !== left.at)) return false;
    position.release();
    list?.scrollToIndex(index, { offset: left.offset });
    return true;
  }

  createEffect(
    on(createMemo(place), async (asked) => {
      const { target } = props;
      props.onFound(undefined);
      if (returnToPlace()) return;
      if (!target) return;
      position.release();
      await props.feed.moveTo(target.at);
      const rows = props.feed.rows();
      const key = rows[findRow(rows, target.at, target.callId)]?.key;
      if (asked !== place() || key === undefined) return;
      position.release();
      isArriving = true;
      props.onFound(key);
      list?.scrollToIndex(props.keys.indexOf(key), { offset: -2 * EDGE_PX });
    }),
  );

  function showHit(key: string, offset: number): void {
    const isOutOfView = offset > (list?.viewportSize ?? 0) - 4 * EDGE_PX;
    if (isArriving && isOutOfView) list?.scrollToIndex(props.keys.indexOf(key), { offset: offset - 4 * EDGE_PX });
    isArriving = false;
  }

  // Refreshing a conversation puts the window back at the end of the log.
  createEffect(on(props.feed.reopened, () => position.follow(), { defer: true }));

  function loadEarlier(): void {
    position.release();
    void props.feed.loadOlder();
  }

  async function showLatest(): Promise<void> {
    await props.feed.moveTo('latest');
    if (!props.feed.hasNewer()) position.follow();
  }
  createEffect(on(reader.latestWanted, showLatest, { defer: true }));

  function jumpToLatest(): void {
    scroller()?.focus({ preventScroll: true });
    void showLatest();
  }

  /** The browser's own End stops where the list seemed to end before its last rows were measured or loaded. */
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== 'End' || event.shiftKey || event.target !== scroller()) return;
    event.preventDefault();
    jumpToLatest();
  }

  return (
    <>
      <div
        class="transcript-scroller"
        role="log"
        aria-label="Conversation"
        aria-live="off"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
        tabindex="0"
        onKeyDown={onKeyDown}
        data-following={position.following()}
        ref={(element) => position.attach(setScroller(element))}
      >
        <Edge when={props.feed.hasOlder()} label="Load earlier" onClick={loadEarlier} />
        <Virtualizer
          ref={(handle) => (list = handle ?? list)}
          data={layout().keys}
          shift={layout().shift}
          startMargin={EDGE_PX}
          bufferSize={400}
          onResize={() => queueMicrotask(settle)}
        >
          {(key) => props.children(key, (offset) => showHit(key, offset))}
        </Virtualizer>
        <Show when={props.feed.hasNewer()}>
          <Edge when label="Load later" onClick={props.feed.loadNewer} />
        </Show>
      </div>
      <Show when={position.away() || props.feed.hasNewer()}>
        <Button class="transcript-jump" size="sm" onClick={jumpToLatest}>
          <ArrowDown />
          Jump to latest
        </Button>
      </Show>
    </>
  );
}

function Edge(props: { when: boolean; label: string; onClick(): unknown }): JSX.Element {
  return (
    <div class="transcript-edge" style={{ height: `${EDGE_PX}px` }}>
      <Show when={props.when}>
        <Button variant="ghost" size="sm" onClick={() => props.onClick()}>
          {props.label}
        </Button>
      </Show>
    </div>
  );
}

/** The row nearest the top of the view that is in both lists, and how far the view is scrolled past it. */
function findAnchor(
  list: VirtualizerHandle,
  before: string[],
  after: string[],
): { from: number; to: number; offset: number } | null {
  const top = list.findItemIndex(list.scrollOffset);
  const places = new Map(after.map((key, index) => [key, index]));
  const survives = (key: string): boolean => key !== LIVE_KEY && places.has(key);
  const below = before.findIndex((key, index) => index >= top && survives(key));
  const from = below >= 0 ? below : before.findLastIndex(survives);
  const to = places.get(before[from] ?? '');
  return to === undefined ? null : { from, to, offset: list.scrollOffset - EDGE_PX - list.getItemOffset(from) };
}
