import SquareTerminal from 'lucide-solid/icons/square-terminal';
import { createMemo, type JSX } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { IconButton } from '../ui/Button.tsx';
import { toast } from '../ui/Toasts.tsx';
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

  /** A finger gets no tooltip. */
  function explain(event: PointerEvent): void {
    const why = reason();
    if (why && event.pointerType === 'touch') toast(why);
  }

  return (
    <IconButton
      class="terminal-button"
      label={props.label}
      blocked={reason()}
      aria-description={reason()}
      onPointerEnter={availability.reload}
      onPointerUp={explain}
      onClick={() => openTerminals(props.session.id)}
    >
      <SquareTerminal />
    </IconButton>
  );
}
