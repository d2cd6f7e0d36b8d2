import Check from 'lucide-solid/icons/check';
import MessageSquare from 'lucide-solid/icons/message-square';
import { createEffect, createMemo, createUniqueId, type JSX, on, Show } from 'solid-js';
import { Virtualizer, type VirtualizerHandle } from 'virtua/solid';
import type { ChangedFile, FileStatus } from '../../../protocol/changes.ts';
import { usePanel } from '../../context/panel.ts';
import { LineCounts } from '../summary/LineCounts.tsx';
import type { SeenMarks } from './seen.ts';
import { readablePath } from './wording.ts';

const LETTERS: Record<FileStatus, string> = { added: 'A', modified: 'M', deleted: 'D', renamed: 'R' };

/** The name comes first, so that a long folder is what gets cut. */
export function FileName(props: { path: string }): JSX.Element {
  const parts = createMemo(() => readablePath(props.path).split('/'));
  return (
    <span class="changes-name grow truncate" title={readablePath(props.path)}>
      <bdi>{parts().at(-1)}</bdi> <bdi class="muted small">{parts().slice(0, -1).join('/')}</bdi>
    </span>
  );
}

export function FileList(props: {
  files: ChangedFile[];
  current: string | undefined;
  seen: SeenMarks;
  commented: Set<string>;
  onMove: (path: string) => void;
  onOpen: (path: string) => void;
}): JSX.Element {
  const { phone } = usePanel();
  const id = createUniqueId();
  let list: VirtualizerHandle | undefined;
  const paths = createMemo(() => props.files.map(({ path }) => path));
  const current = createMemo(() => props.current);
  const currentIndex = createMemo(() => paths().indexOf(current() ?? ''));
  const rowPx = (): number => (phone() ? 40 : 28);
  createEffect(on(current, () => currentIndex() >= 0 && list?.scrollToIndex(currentIndex(), { align: 'nearest' })));

  // Files that come or go above the view must not move what is in it.
  createEffect(
    on(paths, (now, before) => {
      if (!list?.scrollOffset || !before) return;
      const top = list.findItemIndex(list.scrollOffset);
      const moved = now.indexOf(before[top] ?? '');
      if (moved >= 0 && moved !== top) list.scrollBy((moved - top) * rowPx());
    }),
  );

  function onKeyDown(event: KeyboardEvent): void {
    const at = currentIndex();
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: paths().length - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const path = paths()[to];
    if (path) props.onMove(path);
  }

  return (
    <div
      id="changes-files"
      class="changes-files"
      role="listbox"
      aria-label="Changed files"
      aria-activedescendant={currentIndex() >= 0 ? `${id}-${currentIndex()}` : undefined}
      tabindex="0"
      style={{ '--row': `${rowPx()}px`, '--rows': props.files.length }}
      onKeyDown={onKeyDown}
    >
      <Virtualizer
        ref={(handle) => (list = handle)}
        data={paths()}
        itemSize={rowPx()}
        keepMounted={currentIndex() >= 0 ? [currentIndex()] : []}
      >
        {(path, index) => (
          <Show when={props.files[index()]}>
            {(file) => (
              // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the keys and the focus
              <div
                id={`${id}-${index()}`}
                class="changes-file row"
                role="option"
                aria-selected={path === current()}
                aria-posinset={index() + 1}
                aria-setsize={props.files.length}
                data-seen={props.seen.has(file()) || undefined}
                onClick={() => props.onOpen(path)}
              >
                <span class="changes-status" role="img" aria-label={file().status}>
                  {LETTERS[file().status]}
                </span>
                <FileName path={path} />
                <Show when={props.commented.has(path)}>
                  <MessageSquare role="img" aria-label="has comments" />
                </Show>
                <Show when={props.seen.has(file())}>
                  <Check role="img" aria-label="seen" />
                </Show>
                <Show when={!file().binary} fallback={<span class="muted small">binary</span>}>
                  <LineCounts added={file().added} removed={file().removed} />
                </Show>
              </div>
            )}
          </Show>
        )}
      </Virtualizer>
    </div>
  );
}
