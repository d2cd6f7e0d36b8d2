import { type JSX, lazy, Show } from 'solid-js';
import { ApprovalDock } from '../approvals/ApprovalDock.tsx';
import { Composer } from '../composer/Composer.tsx';
import { createRunControls } from '../composer/run-controls.ts';
import { usePanel } from '../context/panel.ts';
import type { SessionViewProps } from '../feed/view-props.ts';
import { TranscriptView } from '../transcript/TranscriptView.tsx';
import { Guard } from '../ui/Guard.tsx';
import { WorkerNotice } from './WorkerNotice.tsx';

const SubagentBar = lazy(() => import('../subagents/SubagentBar.tsx'));

export function ConversationView(props: SessionViewProps): JSX.Element {
  const panel = usePanel();
  const controls = createRunControls(panel.hub, props.session, props.feed);
  panel.offer(() => [controls.cancel(), ...controls.commands()]);
  const at = (): number | undefined => Number(panel.route().query.get('at')) || undefined;
  return (
    <>
      <div class="conversation">
        <Guard>
          <TranscriptView feed={props.feed} session={props.session} at={at()} onContinue={controls.continueRun} />
        </Guard>
      </div>
      <div class="session-dock column">
        <Show when={!props.session.parent}>
          <WorkerNotice session={props.session} />
        </Show>
        <ApprovalDock sessionId={props.session.id} />
        <Show
          when={props.session.parent}
          fallback={<Composer session={props.session} controls={controls} usage={props.feed.usage()} />}
        >
          {(parent) => <SubagentBar session={props.session} parent={parent()} />}
        </Show>
      </div>
    </>
  );
}
