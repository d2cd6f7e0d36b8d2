import { type Component, createSignal, type JSX, Show } from 'solid-js';
import type { SessionSpec } from '../../../protocol/session.ts';
import { createStored } from '../../hub/stored.ts';
import { CheckField } from '../../ui/CheckField.tsx';
import { TextField } from '../../ui/Field.tsx';

/** The part of the new-session dialog that asks for a checkout. It starts from the last choice made. */
export function createCheckoutFields(): { Fields: Component; spec: () => SessionSpec } {
  const [isWanted, setWanted] = createStored('last-checkout', false);
  const [base, setBase] = createSignal('');

  const Fields = (): JSX.Element => (
    <>
      <CheckField
        checked={isWanted()}
        onChecked={setWanted}
        hint="The agent gets a clone of this git repository. Your files stay as they are until you land its work."
      >
        Work in a checkout of its own
      </CheckField>
      <Show when={isWanted()}>
        <TextField
          label="Base branch"
          placeholder="The one that is checked out"
          hint="The task starts from its last commit, without uncommitted work, and lands on it."
          value={base()}
          onValue={setBase}
        />
      </Show>
    </>
  );

  function spec(): SessionSpec {
    if (!isWanted()) return {};
    return { checkout: base().trim() ? { base: base().trim() } : true };
  }
  return { Fields, spec };
}
