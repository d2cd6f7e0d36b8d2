import { createMemo, type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { TaskCounts } from '../changes/summary/LineCounts.tsx';
import { usePanel } from '../context/panel.ts';
import { sessionHref } from '../context/route.ts';
import { May } from '../hub/May.tsx';
import { modelInUse, STATE_LABELS, sessionState, sessionTitle } from '../hub/session-status.ts';
import { ModeBadge } from '../modes/ModeBadge.tsx';
import { TerminalButton } from '../terminal/TerminalButton.tsx';
import { folderName } from '../ui/words.ts';
import { SessionMenu } from './SessionMenu.tsx';
import { STATE_LOOKS, StateIcon } from './StateIcon.tsx';

export function SessionListRow(props: { session: Session; depth: number }): JSX.Element {
  const { hub, route, unread } = usePanel();
  const state = createMemo(() => sessionState(props.session));
  const open = (): boolean => route().page === 's' && route().path[0] === props.session.id;
  const title = createMemo(() => sessionTitle(props.session));

  function detail(): string {
    const { id, parent, spec, archived, checkout } = props.session;
    if (parent) return parent.task ?? '';
    const facts = [
      archived && 'Archived',
      // A branch that is named after the task says nothing new.
      checkout?.branch !== `simplex/${id}` && checkout?.branch,
      modelInUse(props.session),
      folderName(spec.workspace ?? ''),
    ];
    return facts.filter((fact) => fact && fact !== title()).join(' · ');
  }

  return (
    <li
      class="session-row"
      data-session={props.session.id}
      data-nested={props.depth > 0 || undefined}
      style={{ '--depth': props.depth }}
      data-tone={STATE_LOOKS[state()].tone}
      data-unread={unread.has(props.session) || undefined}
    >
      <a class="nav-link row" href={sessionHref(props.session.id)} aria-current={open() ? 'page' : undefined}>
        <StateIcon state={state()} />
        <div class="grow">
          <div class="session-name truncate">{title()}</div>
          <Show when={props.session.parent}>
            {(parent) => <span class="sr-only">of {hub.titleOf(parent().sessionId)}</span>}
          </Show>
          <div class="row muted small">
            <div class="grow truncate">
              <span class="toned">{STATE_LABELS[state()]}</span>
              {detail() && ` · ${detail()}`}
            </div>
            <TaskCounts session={props.session} />
            <ModeBadge mode={props.session.confirmMode} />
          </div>
        </div>
        <Show
          when={props.session.pendingApprovals}
          fallback={unread.has(props.session) && <span class="unread-mark" role="img" aria-label="unread" />}
        >
          <span class="badge" data-tone="attention">
            {props.session.pendingApprovals}
            <span class="sr-only"> to approve</span>
          </span>
        </Show>
      </a>
      <May scope="admin">
        <TerminalButton session={props.session} label={`Terminal of ${title()}`} />
      </May>
      <SessionMenu session={props.session} label={`Actions for ${title()}`} />
    </li>
  );
}
