import { Dialog } from '@kobalte/core/dialog';
import Search from 'lucide-solid/icons/search';
import { createMemo, createSignal, type JSX, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { createHitChoices } from '../search/hits.tsx';
import { Choices, createChoiceCursor, type ListChoice } from '../ui/Choices.tsx';
import { isComposing } from '../ui/keys.ts';
import { Modal, type ModalProps } from '../ui/Modal.tsx';
import { paletteEntries } from './palette-entries.ts';
import { mayLead, rankEntries } from './palette-ranking.ts';
import './palette.css';

const MAX_SHOWN = 100;

export default function Palette(props: ModalProps): JSX.Element {
  const panel = usePanel();
  const [query, setQuery] = createSignal('');
  const entries = createMemo(() => paletteEntries(panel));
  const hits = createHitChoices(query);
  const matches = createMemo(() => [...rankEntries(entries(), query()).slice(0, MAX_SHOWN), ...hits()]);
  const cursor = createChoiceCursor(matches, query, (choice) => mayLead(choice, query()));

  function pick(choice: ListChoice | undefined): void {
    if (!choice) return;
    props.onClose();
    // After the focus has gone back, so that a dialog opened here knows where to return it.
    queueMicrotask(choice.run);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (isComposing(event)) return;
    cursor.onArrow(event);
    if (event.key !== 'Enter') return;
    event.preventDefault();
    pick(cursor.current());
  }

  return (
    <Modal class="palette" onClose={props.onClose}>
      <Dialog.Title class="sr-only">Command palette</Dialog.Title>
      <div class="palette-query row">
        <Search />
        <input
          data-autofocus
          role="combobox"
          aria-label="Find a command or session"
          aria-expanded={matches().length > 0}
          aria-controls={cursor.listId}
          aria-activedescendant={cursor.currentId()}
          placeholder="Find a command, a session or any text"
          autocapitalize="off"
          spellcheck={false}
          value={query()}
          onInput={(event) => setQuery(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      </div>
      <Show when={matches().length > 0} fallback={<p class="muted">Nothing that can be done now matches.</p>}>
        <Choices label="Commands and sessions" cursor={cursor} onPick={pick} />
      </Show>
    </Modal>
  );
}
