import Clock from 'lucide-solid/icons/clock';
import Folder from 'lucide-solid/icons/folder';
import FolderPlus from 'lucide-solid/icons/folder-plus';
import { createMemo, createSignal, type JSX, Show } from 'solid-js';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { recentFolders } from '../sessions/new/recent-folders.ts';
import { Choices, createChoiceCursor, type ListChoice } from '../ui/Choices.tsx';
import { TextField } from '../ui/Field.tsx';
import { isComposing } from '../ui/keys.ts';
import { hasWords } from '../ui/words.ts';
import type { Place } from './place.ts';

/** A path, with the recent ones and the folders that complete it. */
export function FolderField(props: { place: Place; onDone: () => void }): JSX.Element {
  const hub = useHub();
  const { folder, setFolder } = props.place;
  const [isTyping, setTyping] = createSignal(false);
  const typed = (): string => folder().trim();
  const completions = createQuery(() => (isTyping() ? hub.client.folder.complete.query({ path: typed() }) : undefined));

  function choice(path: string, icon: ListChoice['icon']): ListChoice {
    function run(): void {
      setFolder(path);
      props.onDone();
    }
    return { label: path, icon, run, face: () => path || 'A fresh, empty folder' };
  }

  const choices = createMemo(() => {
    const recent = recentFolders(hub).filter((path) => !isTyping() || hasWords(path, typed()));
    // The answer may be for what was typed a moment ago.
    const completing = (completions.value() ?? []).filter(
      (path) => isTyping() && path.toLowerCase().startsWith(typed().toLowerCase()),
    );
    // Enter keeps a path that is whole, and does not go on into its first folder.
    const isWhole = !isTyping() || /(^|[/~])$/.test(typed()) || completing.includes(typed());
    const paths = new Set([...(isWhole ? [typed()] : []), ...completing, ...recent, ...(isTyping() ? [] : [''])]);
    return [...paths].map((path) => choice(path, path === '' ? FolderPlus : recent.includes(path) ? Clock : Folder));
  });
  const cursor = createChoiceCursor(choices, folder);

  function onKeyDown(event: KeyboardEvent): void {
    if (isComposing(event)) return;
    const current = cursor.current();
    if (event.key === 'Enter') {
      event.preventDefault();
      (current?.run ?? props.onDone)();
    } else if (event.key === 'Tab' && !event.shiftKey && current?.label && current.label !== typed()) {
      event.preventDefault();
      setTyping(true);
      setFolder(current.label.replace(/\/?$/, '/'));
    } else cursor.onArrow(event);
  }

  return (
    <div class="start-folders">
      <TextField
        label="Repository or folder"
        role="combobox"
        aria-expanded={choices().length > 0}
        aria-controls={choices().length > 0 ? cursor.listId : undefined}
        aria-activedescendant={cursor.currentId()}
        hint="On the hub’s machine. Tab completes a path."
        value={folder()}
        onValue={(value) => {
          setTyping(true);
          setFolder(value);
        }}
        onKeyDown={onKeyDown}
      />
      <Show when={choices().length > 0}>
        <Choices label="Folders" cursor={cursor} onPick={({ run }) => run()} />
      </Show>
    </div>
  );
}
