import { Index, type JSX, Show } from 'solid-js';
import { Revealed } from './Revealed.tsx';

/** Short named values, run together on as few lines as they need. */
export function Fields(props: { fields: [name: string, value: string][] }): JSX.Element {
  return (
    <Show when={props.fields.length > 0}>
      <dl class="tool-fields small">
        <Index each={props.fields}>
          {(field) => (
            <div>
              <dt class="muted">
                <Revealed text={field()[0]} />
              </dt>
              <dd>
                <Revealed text={field()[1]} />
              </dd>
            </div>
          )}
        </Index>
      </dl>
    </Show>
  );
}
