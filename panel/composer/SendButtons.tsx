import ArrowUp from 'lucide-solid/icons/arrow-up';
import CornerDownRight from 'lucide-solid/icons/corner-down-right';
import Square from 'lucide-solid/icons/square';
import { type JSX, Show } from 'solid-js';
import { STEERING } from '../../protocol/extensions.ts';
import type { RequestDelivery } from '../../protocol/requests.ts';
import type { Session } from '../../protocol/session.ts';
import { Button, IconButton } from '../ui/Button.tsx';
import type { ListChoice } from '../ui/Choices.tsx';
import { shortcutLabel } from '../ui/keys.ts';
import { returnToComposer } from './focus.ts';

/** False also while there is no worker to say. */
export function cannotBeSteered({ worker }: Session): boolean {
  return worker?.capabilities.includes(STEERING) === false;
}

/** Send never moves, so a click that was meant for one of the others cannot land on it when a run ends. */
export function SendButtons(props: {
  session: Session;
  running: boolean;
  blocked: string | false;
  cancel: ListChoice;
  onSend: (delivery: RequestDelivery) => void;
}): JSX.Element {
  function steerTip(): string {
    const effect = cannotBeSteered(props.session)
      ? 'This agent cannot be steered, so the message goes first in the queue'
      : 'The agent reads it at its next step';
    return `${effect} (${shortcutLabel('Enter')})`;
  }

  function cancel(): void {
    returnToComposer();
    props.cancel.run();
  }

  return (
    <div class="composer-send row">
      <Show when={props.running}>
        <IconButton label="Cancel run" variant="secondary" blocked={props.cancel.blocked} onClick={cancel}>
          <Square />
        </IconButton>
        <Button size="sm" tip={steerTip()} blocked={props.blocked} onClick={() => props.onSend('steer')}>
          <CornerDownRight />
          Steer
        </Button>
      </Show>
      <Button
        variant="primary"
        size="sm"
        aria-label="Send"
        tip={props.running ? 'Waits for this run to end (Enter)' : undefined}
        blocked={props.blocked}
        onClick={() => props.onSend('queue')}
      >
        <ArrowUp />
        <span>Send</span>
      </Button>
    </div>
  );
}
