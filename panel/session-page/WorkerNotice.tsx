import { createMemo, type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { returnToComposer } from '../composer/focus.ts';
import { usePanel } from '../context/panel.ts';
import { hasProcess, sessionState } from '../hub/session-status.ts';
import { RESTART, type SessionAction, START } from '../sessions/actions.tsx';
import { Button } from '../ui/Button.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';

function explain(session: Session): string | undefined {
  const { process } = session;
  switch (sessionState(session)) {
    case 'new':
      return 'This session has no worker yet.';
    case 'stopped':
      return 'The worker is stopped.';
    case 'disconnected':
      return hasProcess(session)
        ? 'The worker is running but not connected. It retries by itself.'
        : 'No worker is connected.';
    case 'failed':
      if (session.connected) return 'The worker cannot save its state. Free some disk space, then restart it.';
      if (process?.signal) return `The worker was ended by ${process.signal}.`;
      if (typeof process?.exitCode === 'number') return `The worker exited with code ${process.exitCode}.`;
      return `The worker failed: ${process?.error ?? 'it ended unasked'}`;
    default:
      return undefined;
  }
}

/** Says why nothing can be sent, next to the button that mends it. */
export function WorkerNotice(props: { session: Session }): JSX.Element {
  const panel = usePanel();
  const failed = (): boolean => sessionState(props.session) === 'failed';
  const remedy = createMemo(() => [START, RESTART].find((action) => action.applies(props.session)));

  function mend(action: SessionAction): void {
    returnToComposer();
    action.run(panel, props.session);
  }

  return (
    <Show when={explain(props.session)}>
      {(text) => (
        <NoticeBox
          tone={failed() ? 'failed' : 'neutral'}
          actions={
            <>
              <Show when={failed() || hasProcess(props.session)}>
                <Button size="sm" variant="ghost" onClick={() => panel.inspect('logs')}>
                  Show logs
                </Button>
              </Show>
              <Show when={remedy()}>
                {(action) => (
                  <Button size="sm" blocked={panel.hub.offline()} onClick={() => mend(action())}>
                    {action().label}
                  </Button>
                )}
              </Show>
            </>
          }
        >
          {text()}
        </NoticeBox>
      )}
    </Show>
  );
}
