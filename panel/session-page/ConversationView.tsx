import { createEffect, ErrorBoundary, type JSX, lazy, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import type { InputPart } from '../../protocol/content.ts';
import { ApprovalDock } from '../approvals/ApprovalDock.tsx';
import { Composer } from '../composer/Composer.tsx';
import { createDraft } from '../composer/draft.ts';
import { focusComposer } from '../composer/focus.ts';
import { createRunControls } from '../composer/run-controls.ts';
import { usePanel } from '../context/panel.ts';
import type { SessionViewProps } from '../feed/view-props.ts';
import { May } from '../hub/May.tsx';
import { isUnhindered } from '../hub/session-status.ts';
import { hasPolicyNotices } from '../modes/mode-choices.ts';
import { WaitingList } from '../queue/WaitingList.tsx';
import { CHANGE_SPEC } from '../sessions/actions.tsx';
import { TranscriptView } from '../transcript/TranscriptView.tsx';
import { Guard } from '../ui/Guard.tsx';
import { popups } from '../ui/load-popups.ts';
import { onDemand } from '../ui/on-demand.ts';
import { MessageActions } from './MessageActions.tsx';

const RunEnd = lazy(() => import('../changes/RunEnd.tsx'));
const obstacle = onDemand(() => import('../mending/ObstacleNotice.tsx'));
const policy = onDemand(() => import('../modes/PolicyNotices.tsx'));
const RunRemedies = lazy(() => import('../mending/RunRemedies.tsx'));
const SubagentBar = lazy(() => import('../subagents/SubagentBar.tsx'));

export function ConversationView(props: SessionViewProps): JSX.Element {
  const panel = usePanel();
  const controls = createRunControls(panel.hub, props.session, props.feed);
  panel.offer(() => [controls.cancel(), ...controls.commands()]);
  // Fetched along with the menus, so that they are there after the hub has been away.
  createEffect(() => popups() && RunRemedies.preload().catch(() => undefined));
  const draft = createDraft(props.session);
  const changeSpec = (): void => CHANGE_SPEC.run(panel, props.session);
  const onChangeSpec = (): (() => void) | undefined => (CHANGE_SPEC.applies(props.session) ? changeSpec : undefined);

  function putBack(content: InputPart[]): void {
    draft.restore(content);
    focusComposer();
  }

  return (
    <>
      <div class="conversation">
        <Guard>
          <TranscriptView
            feed={props.feed}
            session={props.session}
            onPutBack={putBack}
            slots={{
              MessageActions: (message) => (
                <MessageActions session={props.session} feed={props.feed} row={message.row} />
              ),
              NextSteps: (run) => (
                <ErrorBoundary fallback={null}>
                  <RunEnd session={props.session} row={run.row} rows={props.feed.rows()} />
                </ErrorBoundary>
              ),
              Remedies: (run) => (
                <ErrorBoundary fallback={null}>
                  <RunRemedies session={props.session} row={run.row} />
                </ErrorBoundary>
              ),
            }}
          />
        </Guard>
      </div>
      <div class="session-dock column">
        <Show when={!props.session.parent}>
          <WaitingList session={props.session} draft={draft} />
          <Show when={!isUnhindered(props.session)}>
            <Dynamic component={obstacle()?.ObstacleNotice} session={props.session} />
          </Show>
        </Show>
        <Show when={hasPolicyNotices(props.session)}>
          <Dynamic component={policy()?.PolicyNotices} session={props.session} />
        </Show>
        <ApprovalDock sessionId={props.session.id} onAnswered={controls.showLatest} />
        <Show
          when={props.session.parent}
          fallback={
            <May scope="send" fallback={<p class="muted small">This token cannot send messages.</p>}>
              <Composer
                session={props.session}
                draft={draft}
                onChangeSpec={onChangeSpec()}
                controls={controls}
                usage={props.feed.usage()}
              />
            </May>
          }
        >
          {(parent) => <SubagentBar session={props.session} parent={parent()} />}
        </Show>
      </div>
    </>
  );
}
