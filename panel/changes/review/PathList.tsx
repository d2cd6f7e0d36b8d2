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
