import SquareTerminal from 'lucide-solid/icons/square-terminal';
import { createMemo, type JSX } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { IconButton } from '../ui/Button.tsx';
import { openTerminals } from './route.ts';

export function TerminalButton(props: { session: Session; label: string }): JSX.Element {
  const hub = useHub();
  const worker = createMemo(() => `${props.session.process?.state} ${props.session.connected}`);
  const availability = createQuery(() => {
    worker();
    return hub.client.terminal.availability.query({ sessionId: props.session.id });
  });
  const reason = (): string | undefined => {
    const { reason: why, terminals } = availability.value() ?? {};
    return (terminals === 0 && why) || undefined;
  };

  return (
    <IconButton
      class="terminal-button"
      label={props.label}
      blocked={reason()}
      aria-description={reason()}
      onMouseEnter={availability.reload}
      onClick={() => openTerminals(props.session.id)}
    >
      <SquareTerminal />
    </IconButton>
  );
}
