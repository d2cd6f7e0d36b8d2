import FileDiff from 'lucide-solid/icons/file-diff';
import type { JSX } from 'solid-js';
import type { Session } from '../../../protocol/session.ts';
import { usePanel } from '../../context/panel.ts';
import { Button } from '../../ui/Button.tsx';
import { TaskCounts } from './LineCounts.tsx';

export function ChangesButton(props: { session: Session }): JSX.Element {
  const panel = usePanel();
  const toggle = (): void => panel.review(!panel.reviewing());
  panel.offer(() => [{ label: panel.reviewing() ? 'Close changes' : 'Review changes', icon: FileDiff, run: toggle }]);
  return (
    <Button
      id="changes-toggle"
      variant="ghost"
      size="sm"
      tip="Changes"
      aria-pressed={panel.reviewing()}
      onClick={toggle}
    >
      <FileDiff />
      <span class="sr-only">Changes</span>
      <TaskCounts session={props.session} />
    </Button>
  );
}
