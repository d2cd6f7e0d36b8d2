import { type JSX, Show } from 'solid-js';
import { Choices } from '../ui/Choices.tsx';
import type { Completion } from './completion.ts';

export function CompletionList(props: { completion: Completion }): JSX.Element {
  const { trigger, cursor, absence } = props.completion;
  return (
    <Show when={trigger()}>
      <div class="composer-commands menu" data-kind={trigger()?.kind}>
        <Show
          when={cursor.choices().length > 0}
          fallback={
            <p class="menu-label" role="status">
              {absence()}
            </p>
          }
        >
          <Choices
            label={trigger()?.kind === 'file' ? 'Files' : 'Commands and skills'}
            cursor={cursor}
            onPick={(choice) => choice.blocked || choice.run()}
          />
        </Show>
      </div>
    </Show>
  );
}
