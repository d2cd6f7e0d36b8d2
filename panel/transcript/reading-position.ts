import { type Accessor, createSignal, onCleanup } from 'solid-js';

/** Within this many pixels the reader is at the end; scroll positions are fractional. */
const END_SLACK = 4;
const UP_KEYS = new Set(['ArrowUp', 'PageUp', 'Home']);

export type ReadingPosition = {
  following: Accessor<boolean>;
  /** The reader has left the end, and it is out of view. */
  away: Accessor<boolean>;
  follow(): void;
  release(): void;
  /** Call whenever the content or the viewport has changed size. */
  settle(): void;
  attach(scroller: HTMLElement): void;
};

/**
 * Keeps a scroller at its end for as long as the reader leaves it there. Only the reader's own movement starts or
 * stops that: a position that changed because the layout did is accepted, and means nothing.
 */
export function createReadingPosition(options: {
  /** False while the end of the list is not the end of the log. */
  canFollow: Accessor<boolean>;
  onMove(direction: 'up' | 'down'): void;
}): ReadingPosition {
  const [following, setFollowing] = createSignal(true);
  const [endInView, setEndInView] = createSignal(true);
  const listening = new AbortController();
  let scroller: HTMLElement | undefined;
  let accepted = 0;
  let height = 0;
  let held = false;
  let recheck = 0;

  function atEnd(): boolean {
    return !!scroller && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight <= END_SLACK;
  }

  function settle(): void {
    // A hidden list has no size, which would pass for being at its end.
    if (!scroller?.clientHeight) return;
    if (following() && !held) scroller.scrollTop = scroller.scrollHeight;
    height = scroller.clientHeight;
    const clamped = setEndInView(atEnd()) && scroller.scrollTop < accepted;
    if (clamped || (following() && !held)) accepted = scroller.scrollTop;
  }

  function onScroll(): void {
    if (!scroller?.clientHeight) return;
    const moved = scroller.scrollTop - accepted;
    accepted = scroller.scrollTop;
    // A viewport that grows, as when an approval's card goes, pulls the position up with it.
    const hasGrown = scroller.clientHeight > height;
    height = scroller.clientHeight;
    if (hasGrown && following()) settle();
    if (moved === 0 || (hasGrown && following())) return;
    if (!setEndInView(atEnd())) setFollowing((was) => was && moved > 0);
    else if (moved > 0 && options.canFollow()) setFollowing(true);
    if (!following()) options.onMove(moved < 0 ? 'up' : 'down');
  }

  /** Acts before the scroll event, which output arriving in the same frame would otherwise undo. */
  function intendUp(event: Event): void {
    if (scroller?.scrollTop && !scrollsInside(event.target, scroller)) setFollowing(false);
  }

  /** What the reader opens must stay under the pointer. Following goes on if the end is still in view. */
  function onClick(event: MouseEvent): void {
    if (!(event.target as Element).closest('[aria-expanded], [data-resizes]')) return;
    setFollowing(false);
    recheck = requestAnimationFrame(() => {
      recheck = requestAnimationFrame(() => setFollowing(atEnd() && options.canFollow()));
    });
  }

  function letGo(): void {
    if (!held) return;
    held = false;
    settle();
  }

  function attach(element: HTMLElement): void {
    scroller = element;
    const passive = { passive: true, signal: listening.signal };
    element.addEventListener('scroll', onScroll, passive);
    element.addEventListener('wheel', (event) => event.deltaY < -Math.abs(event.deltaX) && intendUp(event), passive);
    element.addEventListener('keydown', (event) => isUpKey(event) && intendUp(event), passive);
    element.addEventListener('click', onClick, { ...passive, capture: true });
    // A finger, a dragged scrollbar or a growing selection holds the content still.
    for (const type of ['touchstart', 'mousedown']) element.addEventListener(type, () => (held = true), passive);
    for (const type of ['touchend', 'touchcancel', 'mouseup', 'dragend', 'contextmenu', 'blur']) {
      window.addEventListener(type, letGo, passive);
    }
  }

  onCleanup(() => {
    listening.abort();
    cancelAnimationFrame(recheck);
  });

  return {
    following,
    away: () => !following() && !endInView(),
    follow() {
      setFollowing(true);
      settle();
    },
    release: () => void setFollowing(false),
    settle,
    attach,
  };
}

function isUpKey(event: KeyboardEvent): boolean {
  return (
    !(event.target instanceof HTMLInputElement) && (UP_KEYS.has(event.key) || (event.key === ' ' && event.shiftKey))
  );
}

/** Whether an element between `target` and `scroller` will take an upward movement for itself. */
function scrollsInside(target: EventTarget | null, scroller: HTMLElement): boolean {
  for (let node = target as Element | null; node && node !== scroller; node = node.parentElement) {
    if (node.scrollTop > 0) return true;
  }
  return false;
}
