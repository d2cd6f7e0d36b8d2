import { createMemo, type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { asSentence } from '../ui/words.ts';
import { obstacleOf } from './obstacle.ts';
import Remedies from './Remedies.tsx';

/** Says why messages are not running, next to the buttons that mend it. */
export function ObstacleNotice(props: { session: Session }): JSX.Element {
  const obstacle = createMemo(() => obstacleOf(props.session));
  return (
    <Show when={obstacle()}>
      {(shown) => (
        <NoticeBox tone={shown().tone} actions={<Remedies session={props.session} names={shown().remedies} />}>
          {shown().text}
          <Show when={shown().detail}>
            {(detail) => (
              // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
              <p class="session-obstacle small" tabIndex={0}>
                {asSentence(detail())}
              </p>
            )}
          </Show>
        </NoticeBox>
      )}
    </Show>
  );
}
