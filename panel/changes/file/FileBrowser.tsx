import ArrowDown from 'lucide-solid/icons/arrow-down';
import ArrowUp from 'lucide-solid/icons/arrow-up';
import Columns2 from 'lucide-solid/icons/columns-2';
import List from 'lucide-solid/icons/list';
import { createEffect, createMemo, createSignal, type JSX, Show } from 'solid-js';
import type { ChangedFile, ChangeList } from '../../../protocol/changes.ts';
import type { Session } from '../../../protocol/session.ts';
import { usePanel } from '../../context/panel.ts';
import { createStored } from '../../hub/stored.ts';
import { IconButton } from '../../ui/Button.tsx';
import { CheckField } from '../../ui/CheckField.tsx';
import type { PendingComments } from '../comments/pending.ts';
import type { DiffLayout } from '../diff/lines.ts';
import { FileList, FileName } from '../review/FileList.tsx';
import type { SeenMarks } from '../review/seen.ts';
import { FileView } from './FileView.tsx';

/** The file that each session was left at, for when the pane opens again. */
const lastRead = new WeakMap<Session, string | undefined>();

/** The changed files and the diff of one. A phone shows either. */
export function FileBrowser(props: {
  session: Session;
  list: ChangeList;
  seen: SeenMarks;
  comments: PendingComments;
}): JSX.Element {
  const { phone } = usePanel();
  let reader: HTMLDivElement | undefined;
  const [layout, setLayout] = createStored<DiffLayout>('diff-layout', 'unified');
  const [picked, pick] = createSignal(lastRead.get(props.session));
  const [isReading, setReading] = createSignal(false);
  const commented = createMemo(() => new Set(props.comments.saved().map(({ path }) => path)));

  // When the file on show is no longer changed, the one that took its place follows.
  const index = createMemo<number>((before) => {
    const found = props.list.files.findIndex(({ path }) => path === picked());
    return found >= 0 ? found : Math.min(before, props.list.files.length - 1);
  }, 0);
  const file = createMemo<ChangedFile | undefined>(() => props.list.files[index()]);
  createEffect(() => lastRead.set(props.session, pick(file()?.path)));

  /** The diff that has the focus is about to go, and the keys must keep working. */
  function holdFocus(): void {
    if (document.activeElement?.closest('.changes-body')) reader?.focus();
  }

  function step(by: number): void {
    const next = props.list.files[index() + by];
    if (!next) return;
    holdFocus();
    pick(next.path);
  }

  function open(path: string): void {
    pick(path);
    setReading(true);
    if (phone()) queueMicrotask(() => reader?.focus());
  }

  function backToList(): void {
    setReading(false);
    queueMicrotask(() => document.getElementById('changes-files')?.focus());
  }

  function onKeyDown(event: KeyboardEvent): void {
    const shown = file();
    if (!shown || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const isInList = (event.target as Element).id === 'changes-files';
    const entersDiff = isInList ? event.key === 'Enter' : event.target === reader && event.key === 'ArrowDown';
    if (event.key === 'j') step(1);
    else if (event.key === 'k') step(-1);
    else if (event.key === 's') props.seen.set(shown, !props.seen.has(shown));
    else if (entersDiff) {
      open(shown.path);
      document.getElementById('changes-diff')?.focus();
    } else return;
    event.preventDefault();
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it hears the keys of the controls inside it
    <div class="changes-browser" data-reading={isReading() || undefined} onKeyDown={onKeyDown}>
      <FileList
        files={props.list.files}
        current={file()?.path}
        seen={props.seen}
        commented={commented()}
        onMove={pick}
        onOpen={open}
      />
      <Show when={(!phone() || isReading()) && file()}>
        {(shown) => (
          <div ref={reader} class="changes-reader" tabIndex={-1}>
            <div class="changes-file-bar row">
              <Show when={phone()}>
                <IconButton label="All files" onClick={backToList}>
                  <List />
                </IconButton>
              </Show>
              <h2 class="row grow">
                <FileName path={shown().path} />
              </h2>
              <CheckField checked={props.seen.has(shown())} onChecked={(isSeen) => props.seen.set(shown(), isSeen)}>
                Seen
              </CheckField>
              <Show when={!phone()}>
                <IconButton
                  label="Side by side"
                  aria-pressed={layout() === 'split'}
                  onClick={() => setLayout(layout() === 'split' ? 'unified' : 'split')}
                >
                  <Columns2 />
                </IconButton>
              </Show>
              <IconButton
                label="Previous file"
                tip="Previous file (K)"
                blocked={index() === 0 && 'This is the first file'}
                onClick={() => step(-1)}
              >
                <ArrowUp />
              </IconButton>
              <IconButton
                label="Next file"
                tip="Next file (J)"
                blocked={index() === props.list.files.length - 1 && 'This is the last file'}
                onClick={() => step(1)}
              >
                <ArrowDown />
              </IconButton>
            </div>
            <div class="changes-body">
              <Show when={shown().path} keyed>
                {(_path) => (
                  <FileView
                    sessionId={props.session.id}
                    list={props.list}
                    file={shown()}
                    layout={phone() ? 'unified' : layout()}
                    comments={props.comments}
                  />
                )}
              </Show>
            </div>
          </div>
        )}
      </Show>
    </div>
  );
}
