import CircleDashed from 'lucide-solid/icons/circle-dashed';
import PanelRight from 'lucide-solid/icons/panel-right';
import { createEffect, createMemo, createSignal, For, type JSX, lazy, onCleanup, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import type { Session } from '../../protocol/session.ts';
import { sessionName } from '../../protocol/session-name.ts';
import { ChangesButton } from '../changes/summary/ChangesButton.tsx';
import { usePanel } from '../context/panel.ts';
import { sessionHref } from '../context/route.ts';
import { createSessionFeed } from '../feed/feed.ts';
import { May } from '../hub/May.tsx';
import { STATE_LABELS, sessionState, sessionTitle } from '../hub/session-status.ts';
import { ModeBadge } from '../modes/ModeBadge.tsx';
import { PageHeader } from '../page/PageHeader.tsx';
import { createLivePlan } from '../plan/live-plan.ts';
import { SessionMenu } from '../sessions/SessionMenu.tsx';
import { STATE_LOOKS, StateIcon } from '../sessions/StateIcon.tsx';
import { TerminalButton } from '../terminal/TerminalButton.tsx';
import { TryLink } from '../tries/TryLink.tsx';
import { IconButton } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { Guard } from '../ui/Guard.tsx';
import { viewsFor } from './views.ts';
import '../ui/forms.css';
import './session-page.css';

const ChangesPane = lazy(() => import('../changes/ChangesPane.tsx'));
const Inspector = lazy(() => import('../inspector/Inspector.tsx'));

export default function SessionPage(): JSX.Element {
  const { hub, route } = usePanel();
  const id = (): string => route().path[0] ?? '';
  const wasSubagent = (): boolean => sessionName(id()) !== id();
  return (
    <Show
      when={hub.session(id())}
      keyed
      fallback={
        <>
          <PageHeader title={sessionName(id()) || 'Session'} />
          <Empty icon={<CircleDashed />} title={wasSubagent() ? 'No such subagent' : 'No such session'}>
            {wasSubagent() ? 'Its parent may have been deleted.' : 'It may have been deleted.'}{' '}
            <a href="#/">Go to your sessions</a>.
          </Empty>
        </>
      }
    >
      {(found) => <OpenSession session={found} />}
    </Show>
  );
}

function OpenSession(props: { session: Session }): JSX.Element {
  const panel = usePanel();
  const feed = createSessionFeed(panel.hub.client, props.session.id);
  const plan = createLivePlan(panel.hub.client, props.session.id);
  const state = createMemo(() => sessionState(props.session));
  const views = createMemo(() => viewsFor(props.session, plan()));
  const view = createMemo(() => views().find((each) => each.id === panel.route().path[1]) ?? views()[0]);

  const hasChanges = (): boolean => Boolean(props.session.checkout ?? props.session.changes);

  const [visible, setVisible] = createSignal(!document.hidden);
  const onVisibility = (): void => void setVisible(!document.hidden);
  document.addEventListener('visibilitychange', onVisibility);
  onCleanup(() => document.removeEventListener('visibilitychange', onVisibility));
  createEffect(() => visible() && panel.unread.markRead(props.session));
  // Left open, it would hide the next session's conversation and approvals.
  onCleanup(() => panel.narrow() && panel.inspect(null));

  return (
    <div class="session-page">
      <div class="session-main">
        <PageHeader title={sessionTitle(props.session)}>
          <span
            class="session-state badge"
            role="status"
            aria-label="Session state"
            data-tone={STATE_LOOKS[state()].tone}
          >
            <StateIcon state={state()} />
            <span classList={{ 'sr-only': panel.phone() }}>{STATE_LABELS[state()]}</span>
          </span>
          <ModeBadge mode={props.session.confirmMode} />
          <span class="session-place grow truncate muted small">
            {props.session.checkout && `${props.session.checkout.branch} · `}
            {props.session.spec.workspace}
          </span>
          <TryLink session={props.session} />
          <Show when={hasChanges()}>
            <ChangesButton session={props.session} />
          </Show>
          <May scope="admin">
            <TerminalButton session={props.session} label="Terminal" />
          </May>
          <SessionMenu session={props.session} label="Session actions" />
          <IconButton
            id="inspector-toggle"
            label="Inspector"
            aria-pressed={panel.inspectorTab() !== null}
            onClick={() => panel.inspect(panel.inspectorTab() ? null : 'overview')}
          >
            <PanelRight />
          </IconButton>
        </PageHeader>
        <Show when={views().length > 1}>
          <nav class="session-views tab-list" aria-label="Session views">
            <For each={views()}>
              {(each) => (
                <a
                  class="tab"
                  href={`${sessionHref(props.session.id)}/${each.id}`}
                  aria-current={each === view() ? 'page' : undefined}
                  data-selected={each === view() || undefined}
                >
                  {each.label}
                </a>
              )}
            </For>
          </nav>
        </Show>
        <Dynamic component={view()?.component} session={props.session} feed={feed} plan={plan()} />
      </div>
      <Show when={panel.reviewing() && hasChanges()}>
        <section class="changes-pane" aria-label="Changes">
          <Guard>
            <ChangesPane session={props.session} feed={feed} />
          </Guard>
        </section>
      </Show>
      <Show when={panel.inspectorTab()}>
        <section class="inspector" aria-label="Inspector">
          <Guard>
            <Inspector session={props.session} feed={feed} />
          </Guard>
        </section>
      </Show>
    </div>
  );
}
