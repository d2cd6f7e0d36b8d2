import { Index, type JSX, Show } from 'solid-js';
import type { Overlap } from '../../../protocol/changes.ts';
import type { Session } from '../../../protocol/session.ts';
import { plural } from '../../../protocol/transcript/notices.ts';
import { sessionHref } from '../../context/route.ts';
import { useHub } from '../../hub/context.tsx';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { PathDetails } from '../review/PathList.tsx';
import { createOverlaps } from '../summary/overlaps.ts';
import { UpdateButton } from './UpdateButton.tsx';

function OverlapNotice(props: { session: Session; overlap: Overlap }): JSX.Element {
  const hub = useHub();
  const conflicts = (): string[] => props.overlap.conflicts;
  const merging = (): string[] => props.overlap.paths.filter((path) => !conflicts().includes(path));

  function verdict(): string {
    if (conflicts().length === 0) return 'The two merge cleanly.';
    return props.overlap.sessionId === null ? 'Landing would conflict.' : 'Whichever lands second will conflict.';
  }

  return (
    <NoticeBox
      tone={conflicts().length > 0 ? 'attention' : 'neutral'}
      actions={
        <Show when={props.overlap.sessionId === null}>
          <UpdateButton session={props.session}>
            {conflicts().length > 0 ? 'Have the agent resolve it' : 'Update the task'}
          </UpdateButton>
        </Show>
      }
    >
      <Show when={props.overlap.sessionId} fallback={`${props.session.checkout?.base} has moved, and changed`}>
        {(id) => (
          <>
            <a href={sessionHref(id())}>{hub.titleOf(id())}</a> changes
          </>
        )}
      </Show>{' '}
      {plural(props.overlap.paths.length, 'file')} of this task. {verdict()}
      <PathDetails label="In conflict" paths={conflicts()} />
      <PathDetails label="Merging cleanly" paths={merging()} />
    </NoticeBox>
  );
}

/** `withoutBase` where a landing has just said the same of the base. */
export function OverlapNotices(props: { session: Session; withoutBase: boolean }): JSX.Element {
  const overlaps = createOverlaps(props.session);
  return (
    <Index each={overlaps().filter(({ sessionId }) => sessionId !== null || !props.withoutBase)}>
      {(overlap) => <OverlapNotice session={props.session} overlap={overlap()} />}
    </Index>
  );
}
