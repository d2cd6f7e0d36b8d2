import { For, type JSX } from 'solid-js';

export type Value = string | number | null | undefined;

/** A value that is absent or empty leaves its row out. */
export function Facts(props: { title: string; facts: Record<string, Value>; children?: JSX.Element }): JSX.Element {
  const known = (): string[] => Object.keys(props.facts).filter((name) => (props.facts[name] ?? '') !== '');
  return (
    <div class="facts">
      <h2>{props.title}</h2>
      <dl>
        <For each={known()}>
          {(name) => (
            <div>
              <dt>{name}</dt>
              <dd>{props.facts[name]}</dd>
            </div>
          )}
        </For>
        {props.children}
      </dl>
    </div>
  );
}
