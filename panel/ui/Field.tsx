import ChevronDown from 'lucide-solid/icons/chevron-down';
import { type ComponentProps, createUniqueId, For, type JSX, Show, splitProps } from 'solid-js';
import './forms.css';

type FieldProps = { label: string; hint?: string; value: string; onValue: (value: string) => void };

function Field(props: { id: string; label: string; hint?: string; children: JSX.Element }): JSX.Element {
  return (
    <div class="field">
      <label for={props.id}>{props.label}</label>
      {props.children}
      <Show when={props.hint}>
        <p id={`${props.id}-hint`} class="muted small">
          {props.hint}
        </p>
      </Show>
    </div>
  );
}

/** `suggestions` are offered, never required. */
export function TextField(
  props: FieldProps & { suggestions?: string[] } & Omit<ComponentProps<'input'>, 'value'>,
): JSX.Element {
  const [own, rest] = splitProps(props, ['label', 'hint', 'onValue', 'suggestions']);
  const id = createUniqueId();
  return (
    <Field id={id} label={own.label} hint={own.hint}>
      <input
        id={id}
        class="text-input"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        list={own.suggestions?.length ? `${id}-list` : undefined}
        aria-describedby={own.hint && `${id}-hint`}
        onInput={(event) => own.onValue(event.currentTarget.value)}
        {...rest}
      />
      <datalist id={`${id}-list`}>
        <For each={own.suggestions}>{(value) => <option value={value} />}</For>
      </datalist>
    </Field>
  );
}

/** The browser's own picker, which suits a phone best. */
export function SelectField(
  props: FieldProps & { options: string[]; describe?: (option: string) => string },
): JSX.Element {
  const id = createUniqueId();
  return (
    <Field id={id} label={props.label} hint={props.hint}>
      <div class="select">
        <select
          id={id}
          class="text-input"
          aria-describedby={props.hint && `${id}-hint`}
          onChange={(event) => props.onValue(event.currentTarget.value)}
        >
          <For each={props.options}>
            {(option) => (
              <option value={option} selected={option === props.value}>
                {props.describe?.(option) ?? option}
              </option>
            )}
          </For>
        </select>
        <ChevronDown />
      </div>
    </Field>
  );
}
