import { createMemo, type JSX, Show } from 'solid-js';
import { planProgress } from '../../protocol/plan-progress.ts';
import type { Plan } from '../../protocol/session.ts';
import { ApprovalDock } from '../approvals/ApprovalDock.tsx';
import type { SessionViewProps } from '../feed/view-props.ts';
import { Markdown } from '../markdown/Markdown.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { createClock, formatSpan } from '../ui/time.ts';
import './plan.css';

function PlanText(props: { plan: Plan }): JSX.Element {
  const now = createClock(5000);
  const steps = createMemo(() => planProgress(props.plan.markdown));
  const updatedAt = (): number => Date.parse(props.plan.updatedAt ?? '');
  return (
    <>
      <div class="plan-head row muted small">
        <Show when={steps().total > 0}>
          <progress value={steps().done} max={steps().total} aria-hidden="true" />
          <span role="status">
            {steps().done} of {steps().total} done
          </span>
        </Show>
        <span class="plan-age grow truncate">
          <Show when={updatedAt()}>{(at) => `Updated ${formatSpan(now() - at())} ago`}</Show>
        </span>
        <CopyButton label="Copy plan" text={props.plan.markdown} />
      </div>
      <Markdown text={props.plan.markdown} />
    </>
  );
}

export default function PlanView(props: SessionViewProps): JSX.Element {
  return (
    <>
      <section class="page-scroll" aria-label="Plan">
        <div class="plan column">
          <Show
            when={props.plan?.plan}
            fallback={
              <NoticeBox tone="failed">
                The plan cannot be read: {props.plan?.error}. Repair or delete the file, then reload.
              </NoticeBox>
            }
          >
            {(plan) => <PlanText plan={plan()} />}
          </Show>
        </div>
      </section>
      <div class="session-dock column">
        <ApprovalDock sessionId={props.session.id} />
      </div>
    </>
  );
}
