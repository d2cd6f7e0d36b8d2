import { type JSX, lazy, Show } from 'solid-js';
import { usePanel } from '../app/context.ts';
import { ApprovalDock } from '../approvals/ApprovalDock.tsx';
import { Composer } from '../composer/Composer.tsx';
import { createRunControls } from '../composer/run-controls.ts';
import { Transcript } from '../transcript/Transcript.tsx';
import { Guard } from '../ui/Guard.tsx';
import type { SessionViewProps } from './views.ts';
import { WorkerNotice } from './WorkerNotice.tsx';

const SubagentBar = lazy(() => import('../subagents/SubagentBar.tsx'));

export function Conversation(props: SessionViewProps): JSX.Element {
  const panel = usePanel();
  const controls = createRunControls(panel.hub, props.session, props.feed);
  panel.offer(() => [controls.cancel(), ...controls.commands()]);
  const at = (): number | undefined => Number(panel.route().query.get('at')) || undefined;
  return (
    <>
      <div class="conversation">
        <Guard>
          <Transcript feed={props.feed} session={props.session} at={at()} onContinue={controls.continueRun} />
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
