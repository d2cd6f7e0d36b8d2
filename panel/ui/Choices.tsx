import {
  type Accessor,
  type Component,
  createEffect,
  createSignal,
  createUniqueId,
  Index,
  type JSX,
  on,
} from 'solid-js';
import { Dynamic } from 'solid-js/web';
import './overlays.css';

/** Something a person can pick from a list by typing. `blocked` says why it cannot run now. */
export type ListChoice = {
  label: string;
  icon: Component;
  detail?: string;
  blocked?: string | false;
  /** Shown instead of the label, which then only tells choices apart. */
  face?: () => JSX.Element;
  /** It ends or hides work, so it leads a list only for someone who asks for it by name. */
  isRisky?: boolean;
  run: () => void;
};

export type ChoiceCursor = {
  listId: string;
  choices: Accessor<ListChoice[]>;
  /** -1 once the highlighted choice has left the list. */
  index: Accessor<number>;
  current: Accessor<ListChoice | undefined>;
  /** For the field's `aria-activedescendant`. */
  currentId: Accessor<string | undefined>;
  moveTo: (index: number) => void;
  onArrow: (event: KeyboardEvent) => void;
};

/**
 * The highlighted row of a list that is steered from a text field. It returns to the top when `query` changes,
 * unless that choice may not lead: then none is highlighted.
 */
export function createChoiceCursor(
  choices: Accessor<ListChoice[]>,
  query: Accessor<string>,
  mayLead: (choice: ListChoice) => boolean = () => true,
): ChoiceCursor {
  const listId = createUniqueId();
  // Held by label: a list that changes under the cursor must not turn Enter into another action.
  const [label, setLabel] = createSignal<string>();
  const top = (): number => (choices().slice(0, 1).every(mayLead) ? 0 : -1);
  const index = (): number =>
    label() === undefined ? top() : choices().findIndex((choice) => choice.label === label());
  const moveTo = (to: number): void => void setLabel(choices()[to]?.label);
  const currentId = (): string | undefined => (choices()[index()] ? `${listId}-${index()}` : undefined);
  createEffect(on(query, () => moveTo(top())));
  return {
    listId,
    choices,
    index,
    current: () => choices()[index()],
    currentId,
    moveTo,
    onArrow(event) {
      if (event.key !== 'ArrowDown' && event.key !== 'ArrowUp') return;
      event.preventDefault();
      const count = choices().length;
      moveTo((event.key === 'ArrowDown' ? index() + 1 : Math.max(index(), 0) + count - 1) % count);
      document.getElementById(currentId() ?? '')?.scrollIntoView({ block: 'nearest' });
    },
  };
}

export function Choices(props: {
  label: string;
  cursor: ChoiceCursor;
  onPick: (choice: ListChoice) => void;
}): JSX.Element {
  return (
    <div id={props.cursor.listId} class="choices" role="listbox" aria-label={props.label}>
      <Index each={props.cursor.choices()}>
        {(choice, index) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents: the keys belong to the text field, which keeps the focus
          <div
            id={`${props.cursor.listId}-${index}`}
            class="menu-item"
            role="option"
            tabIndex={-1}
            aria-selected={index === props.cursor.index()}
            aria-disabled={choice().blocked ? true : undefined}
            onPointerMove={() => props.cursor.moveTo(index)}
            onMouseDown={(event) => event.preventDefault()}
            onClick={() => props.onPick(choice())}
          >
            <Dynamic component={choice().icon} />
            <span class="choice-label">{choice().face?.() ?? choice().label}</span>
            <span class="choice-detail muted small">{choice().blocked || choice().detail}</span>
          </div>
        )}
      </Index>
    </div>
  );
}
