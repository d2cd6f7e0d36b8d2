import { type JSX, Show } from 'solid-js';
import { CheckField } from '../ui/CheckField.tsx';
import { TextField } from '../ui/Field.tsx';
import type { Place } from './place.ts';

/** `isRequired` while there are several tries, each of which has a checkout. */
export function CheckoutChoice(props: { place: Place; isRequired: boolean }): JSX.Element {
  const { facts, way, changeWay } = props.place;
  const whyNot = (): string | null | undefined => facts()?.whyNoCheckout;
  const isWanted = (): boolean => !whyNot() && (props.isRequired || !way().inPlace);

  function hint(): string {
    if (whyNot()) return `There can be none: ${whyNot()}.`;
    if (props.isRequired) return 'Each try gets one.';
    return 'The agent gets a clone of this repository. Your files stay as they are until you land its work.';
  }

  return (
    <>
      <CheckField
        checked={isWanted()}
        disabled={props.isRequired || Boolean(whyNot())}
        onChecked={(checked) => changeWay({ inPlace: !checked })}
        hint={hint()}
      >
        Work in a checkout of its own
      </CheckField>
      <Show when={isWanted()}>
        <TextField
          label="Base branch"
          placeholder={facts()?.repository?.branch ?? 'The commit that is checked out'}
          hint="The task starts from its last commit, without uncommitted work, and lands on it."
          suggestions={facts()?.repository?.branches}
          value={way().base}
          onValue={(base) => changeWay({ base })}
        />
      </Show>
    </>
  );
}
