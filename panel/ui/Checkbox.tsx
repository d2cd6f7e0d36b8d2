import { createUniqueId, type JSX, Show } from 'solid-js';
import './checkbox.css';

export function toggled<Item>(items: readonly Item[], item: Item, isIn: boolean): Item[] {
  return [...items.filter((each) => each !== item), ...(isIn ? [item] : [])];
}

/** It shows `checked` and nothing else, so a change that is refused leaves it as it was. Group them in `.checkboxes`. */
export function Checkbox(props: {
  label: string;
  hint?: string;
  checked: boolean;
  onChange: (isChecked: boolean) => void;
}): JSX.Element {
  const id = createUniqueId();
  return (
    <div class="checkbox">
      <input
        id={id}
        type="checkbox"
        checked={props.checked}
        aria-describedby={props.hint && `${id}-hint`}
        onChange={({ currentTarget: box }) => {
          props.onChange(box.checked);
          box.checked = props.checked;
        }}
      />
      <label for={id}>{props.label}</label>
      <Show when={props.hint}>
        <p id={`${id}-hint`} class="muted small">
          {props.hint}
        </p>
      </Show>
    </div>
  );
}
