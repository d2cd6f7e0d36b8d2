import Archive from 'lucide-solid/icons/archive';
import Undo from 'lucide-solid/icons/undo-2';
import X from 'lucide-solid/icons/x';
import { createEffect, type JSX, on, Show } from 'solid-js';
import { plural } from '../../protocol/transcript/notices.ts';
import { useHub } from '../hub/context.tsx';
import { createArming } from '../ui/arming.ts';
import { Button, IconButton } from '../ui/Button.tsx';
import { useBoard } from './board.ts';

/** Archives the selection, and then offers the way back until it is dismissed. */
export function ArchiveBar(props: { onGone: () => void }): JSX.Element {
  const hub = useHub();
  const { selected, undoable, archive, undo, clear } = useBoard().archiver;
  const isSelecting = (): boolean => selected().size > 0;
  const isShown = (): boolean => isSelecting() || undoable().length > 0;
  // The same button undoes what it did, which a double click must not.
  const armed = createArming(undoable);
  let action: HTMLButtonElement | undefined;

  // The control that archived may have gone with its row.
  createEffect(on(undoable, (sessions) => sessions.length > 0 && action?.focus({ preventScroll: true })));

  // The bar may go with the focus in it.
  createEffect(
    on(isShown, (shown, wasShown) => wasShown && !shown && document.activeElement === document.body && props.onGone()),
  );

  return (
    <Show when={isShown()}>
      <div class="overview-bar row">
        <span role="status">
          {isSelecting() ? `${selected().size} selected` : `Archived ${plural(undoable().length, 'task')}`}
        </span>
        <Button
          ref={action}
          size="sm"
          blocked={hub.offline() || (!armed() && 'One moment')}
          onClick={() => (isSelecting() ? archive([...selected()]) : undo())}
        >
          {isSelecting() ? <Archive /> : <Undo />}
          {isSelecting() ? 'Archive' : 'Undo'}
        </Button>
        <IconButton label={isSelecting() ? 'Clear the selection' : 'Dismiss'} onClick={clear}>
          <X />
        </IconButton>
      </div>
    </Show>
  );
}
