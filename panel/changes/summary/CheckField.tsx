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
    <div class="changes-check">
      <input
        id={id}
        type={props.group ? 'radio' : 'checkbox'}
        name={props.group}
        checked={props.checked}
        disabled={props.disabled}
        aria-describedby={props.hint && `${id}-hint`}
        onChange={(event) => props.onChecked(event.currentTarget.checked)}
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
