import Blend from 'lucide-solid/icons/blend';
import GitMergeConflict from 'lucide-solid/icons/git-merge-conflict';
import { type JSX, Show } from 'solid-js';
import type { Session } from '../../../protocol/session.ts';
import { createOverlaps } from './overlaps.ts';

export default function OverlapMark(props: { session: Session }): JSX.Element {
  const overlaps = createOverlaps(props.session);
  const conflicts = (): boolean => overlaps().some((each) => each.conflicts.length > 0);
  const label = (): string => (conflicts() ? 'Would conflict with other work' : 'Shares files with other work');
  return (
    <Show when={overlaps().length > 0}>
      <span
        class="changes-overlap"
        role="img"
        aria-label={label()}
        title={label()}
        data-tone={conflicts() ? 'attention' : undefined}
      >
        {conflicts() ? <GitMergeConflict /> : <Blend />}
      </span>
    </Show>
  );
}
