import { createUniqueId, type JSX, Show } from 'solid-js';
import './check-field.css';

/** A checkbox, or with `group` one of several radio buttons. */
export function CheckField(props: {
  checked: boolean;
  onChecked: (checked: boolean) => void;
  group?: string;
  hint?: string;
  disabled?: boolean;
  children: JSX.Element;
}): JSX.Element {
  const id = createUniqueId();
  return (
    <div class="check-field">
      <input
        id={id}
        type={props.group ? 'radio' : 'checkbox'}
        name={props.group}
        checked={props.checked}
        disabled={props.disabled}
        aria-describedby={props.hint && `${id}-hint`}
        onChange={({ currentTarget: box }) => {
          props.onChecked(box.checked);
          // A change that is refused, or not yet made, does not show.
          if (!props.group) box.checked = props.checked;
        }}
      />
      <label for={id}>{props.children}</label>
      <Show when={props.hint}>
        <p id={`${id}-hint`} class="muted small">
          {props.hint}
        </p>
      </Show>
    </div>
  );
}
