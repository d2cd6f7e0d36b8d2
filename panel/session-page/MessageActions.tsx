import GitFork from 'lucide-solid/icons/git-fork';
import Pencil from 'lucide-solid/icons/pencil';
import { type JSX, lazy, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import type { InputRow } from '../../protocol/transcript/rows.ts';
import { usePanel } from '../context/panel.ts';
import type { SessionFeed } from '../feed/feed.ts';
import { IconButton } from '../ui/Button.tsx';

const RewriteDialog = lazy(() => import('./RewriteDialog.tsx'));

/** Ways to send an earlier message again, from the checkpoint before it. */
export function MessageActions(props: { session: Session; feed: SessionFeed; row: InputRow }): JSX.Element {
  const panel = usePanel();
  const { session } = props;

  function beganRun(): boolean {
    const { operation, state, steered, content, cursor } = props.row;
    return operation === 'message' && state === 'admitted' && !steered && content !== null && cursor > 0;
  }

  const blocked = (): string | false =>
    panel.hub.offline() ||
    (session.changes === null && 'Only a session in a git repository has checkpoints to go back to');

  function open(way: 'resend' | 'fork'): void {
    const entry = props.feed.entries().find(({ cursor }) => cursor === props.row.cursor);
    if (entry?.kind !== 'input') return;
    panel.showDialog((dialog) => (
      <RewriteDialog session={session} message={entry} way={way} onClose={dialog.onClose} />
    ));
  }

  return (
    <Show when={panel.hub.can('admin') && !session.parent && beganRun()}>
      <div class="message-actions row">
        <IconButton
          label="Edit and resend"
          blocked={blocked() || (session.activeRunId !== null && 'Wait for the run to end, or cancel it')}
          onClick={() => open('resend')}
        >
          <Pencil />
        </IconButton>
        <IconButton label="Fork into a new task" blocked={blocked()} onClick={() => open('fork')}>
          <GitFork />
        </IconButton>
      </div>
    </Show>
  );
}
