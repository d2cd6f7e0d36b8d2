import { createMemo, For, type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { returnToComposer } from '../composer/focus.ts';
import { usePanel } from '../context/panel.ts';
import { CHANGE_SPEC, RESTART, RESTORE, type SessionAction, START } from '../sessions/actions.tsx';
import { Button } from '../ui/Button.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { asSentence } from '../ui/words.ts';
import { obstacleOf, type Remedy } from './obstacle.ts';

const REMEDIES: Record<Remedy, Pick<SessionAction, 'label' | 'run'>> = {
  logs: { label: 'Show logs', run: (panel) => panel.inspect('logs') },
  change: { ...CHANGE_SPEC, label: 'Change settings…' },
  retry: { ...START, label: 'Try again' },
  resume: { ...START, label: 'Resume' },
  'start-here': { ...START, label: 'Start one here' },
  restart: RESTART,
  restore: RESTORE,
};

/** Says why messages are not running, next to the buttons that mend it. */
export function ObstacleNotice(props: { session: Session }): JSX.Element {
  const panel = usePanel();
  const obstacle = createMemo(() => obstacleOf(props.session));

  function mend(remedy: Remedy): void {
    returnToComposer();
    REMEDIES[remedy].run(panel, props.session);
  }

  return (
    <Show when={obstacle()}>
      {(shown) => (
        <NoticeBox
          tone={shown().tone}
          actions={
            <For each={shown().remedies}>
              {(remedy) => (
                <Button
                  size="sm"
                  variant={remedy === 'logs' ? 'ghost' : 'secondary'}
                  blocked={panel.hub.offline()}
                  onClick={() => mend(remedy)}
                >
                  {REMEDIES[remedy].label}
                </Button>
              )}
            </For>
          }
        >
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
