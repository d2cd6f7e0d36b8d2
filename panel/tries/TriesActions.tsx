import FlaskConical from 'lucide-solid/icons/flask-conical';
import Trash from 'lucide-solid/icons/trash';
import type { JSX } from 'solid-js';
import { type Comparison, isAtWork } from '../../protocol/tries.ts';
import { usePanel } from '../context/panel.ts';
import { May } from '../hub/May.tsx';
import { Button } from '../ui/Button.tsx';
import { folderName } from '../ui/words.ts';
import { CheckDialog, DiscardDialog } from './dialogs.tsx';

/** What can be done to all the tries at once. */
export function TriesActions(props: { comparison: Comparison }): JSX.Element {
  const { hub, showDialog } = usePanel();
  const { comparison } = props;
  const landed = () => comparison.tries.find(({ hasLanded }) => hasLanded);
  const checkable = () => comparison.tries.find((each) => each.changes?.files && !isAtWork(each));
  const whileBusy = (): string | false =>
    hub.offline() || (comparison.tries.some(({ landing }) => landing.underWay) && 'A check or a landing is under way');

  function check(): void {
    const sessionId = checkable()?.sessionId ?? '';
    showDialog(({ onClose }) => <CheckDialog comparison={comparison} sessionId={sessionId} onClose={onClose} />);
  }

  function discard(): void {
    const keep = landed();
    showDialog(({ onClose }) => <DiscardDialog comparison={comparison} keep={keep} onClose={onClose} />);
  }

  return (
    <div class="tries-actions row">
      <p class="grow muted" title={comparison.repository}>
        From {comparison.base} in {folderName(comparison.repository)}
      </p>
      <May scope="admin">
        <Button size="sm" blocked={whileBusy() || (!checkable() && 'No finished try has changes')} onClick={check}>
          <FlaskConical />
          Run checks…
        </Button>
        <Button
          size="sm"
          blocked={whileBusy() || (landed() && comparison.tries.length === 1 && 'No other try is left')}
          onClick={discard}
        >
          <Trash />
          {landed() ? 'Discard the rest…' : 'Discard all…'}
        </Button>
      </May>
    </div>
  );
}
