import { createSignal, For, type JSX, Show } from 'solid-js';
import { readablePath } from './wording.ts';

const FIRST_SHOWN = 5;
const MORE_SHOWN = 200;

export function PathList(props: { paths: string[] }): JSX.Element {
  const [limit, setLimit] = createSignal(FIRST_SHOWN);
  return (
    <ul class="changes-paths">
      <For each={props.paths.slice(0, limit())}>
        {(path) => (
          <li>
            <code>{readablePath(path)}</code>
          </li>
        )}
      </For>
      <Show when={props.paths.length > limit()}>
        <li>
          <button type="button" class="text-button small" onClick={() => setLimit(limit() + MORE_SHOWN)}>
            and {(props.paths.length - limit()).toLocaleString()} more
          </button>
        </li>
      </Show>
    </ul>
  );
}

/** A line that opens to its paths; nothing if there are none. */
export function PathDetails(props: { label: string; paths: string[] }): JSX.Element {
  return (
    <Show when={props.paths.length > 0}>
      <details>
        <summary class="muted small">
          {props.label}: {props.paths.length.toLocaleString()}
        </summary>
        <PathList paths={props.paths} />
      </details>
    </Show>
  );
}
