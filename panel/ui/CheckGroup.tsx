import { For, type JSX } from 'solid-js';
import { CheckField } from './CheckField.tsx';
import './check-group.css';

/** Any number of several options. */
export function CheckGroup<Value extends string>(props: {
  legend: string;
  options: { value: Value; label: string; hint?: string }[];
  chosen: readonly Value[];
  onChosen: (chosen: Value[]) => void;
  isInline?: boolean;
}): JSX.Element {
  const toggle = (value: Value, isOn: boolean): void =>
    props.onChosen([...props.chosen.filter((each) => each !== value), ...(isOn ? [value] : [])]);
  return (
    <fieldset class="check-group" data-inline={props.isInline || undefined}>
      <legend>{props.legend}</legend>
      <For each={props.options}>
        {({ value, label, hint }) => (
          <CheckField hint={hint} checked={props.chosen.includes(value)} onChecked={(isOn) => toggle(value, isOn)}>
            {label}
          </CheckField>
        )}
      </For>
    </fieldset>
  );
}
