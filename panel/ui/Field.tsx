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

/** A datalist offers only what matches the text in its field. This picker offers everything. */
function Suggestions(props: { fieldId: string; options: string[]; onPick: (value: string) => void }): JSX.Element {
  return (
    <>
      <select
        aria-label="Suggestions"
        aria-controls={props.fieldId}
        onChange={({ currentTarget: picker }) => {
          props.onPick(picker.value);
          picker.selectedIndex = 0;
        }}
      >
        <option hidden selected />
        <For each={props.options}>{(value) => <option value={value}>{value}</option>}</For>
      </select>
      <ChevronDown />
      <datalist id={`${props.fieldId}-list`}>
        <For each={props.options}>{(value) => <option value={value} />}</For>
      </datalist>
    </>
  );
}

/** `suggestions` are offered, never required. */
export function TextField(
  props: FieldProps & { suggestions?: string[] } & Omit<ComponentProps<'input'>, 'value'>,
): JSX.Element {
  const [own, rest] = splitProps(props, ['label', 'hint', 'onValue', 'suggestions']);
  const id = createUniqueId();
  const offered = (): string[] | undefined =>
    own.suggestions?.some((each) => each !== props.value) ? own.suggestions : undefined;
  return (
    <Field id={id} label={own.label} hint={own.hint}>
      <div class="suggesting">
        <input
          id={id}
          class="text-input"
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          list={offered() ? `${id}-list` : undefined}
          aria-describedby={own.hint && `${id}-hint`}
          onInput={(event) => own.onValue(event.currentTarget.value)}
          {...rest}
        />
        <Show when={offered()}>
          {(options) => <Suggestions fieldId={id} options={options()} onPick={own.onValue} />}
        </Show>
      </div>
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
