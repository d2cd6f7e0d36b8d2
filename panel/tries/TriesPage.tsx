import Columns3 from 'lucide-solid/icons/columns-3';
import { createMemo, createSignal, For, type JSX, Match, Show, Switch } from 'solid-js';
import { createStore, reconcile } from 'solid-js/store';
import type { Comparison } from '../../protocol/tries.ts';
import { PromptCard } from '../approvals/PromptCard.tsx';
import { Waiting } from '../changes/review/states.tsx';
import { usePanel } from '../context/panel.ts';
import { concerns } from '../hub/family.ts';
import { createSubscription } from '../hub/subscription.ts';
import { PageHeader } from '../page/PageHeader.tsx';
import { Empty } from '../ui/Empty.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { ComparedChanges } from './ComparedChanges.tsx';
import { Answers, CheckOutputs } from './sections.tsx';
import { TriesActions } from './TriesActions.tsx';
import { TryCard } from './TryCard.tsx';
import '../changes/changes.css';
import './tries.css';

/** `#/tries/<id>`. */
export default function TriesPage(): JSX.Element {
  const { route } = usePanel();
  return (
    <Show when={route().path[0]} keyed fallback={<NoTries />}>
      {(id) => <LiveComparison id={id} />}
    </Show>
  );
}

function NoTries(): JSX.Element {
  return (
    <>
      <PageHeader title="Tries" />
      <Empty icon={<Columns3 />} title="No such tries">
        They may have been discarded. <a href="#/">Go to your tasks</a>.
      </Empty>
    </>
  );
}

function LiveComparison(props: { id: string }): JSX.Element {
  const { hub } = usePanel();
  const [held, setHeld] = createStore<{ comparison: Comparison | null }>({ comparison: null });
  const [loaded, setLoaded] = createSignal(false);
  const problem = createSubscription(hub.client.tries.onChange, { id: props.id }, (comparison) => {
    setHeld(reconcile({ comparison }, { key: 'sessionId' }));
    setLoaded(true);
  });
  return (
    <Switch fallback={<NoTries />}>
      <Match when={held.comparison}>{(comparison) => <Compared comparison={comparison()} problem={problem()} />}</Match>
      <Match when={!loaded() && !problem()}>
        <PageHeader title="Tries" />
        <Waiting>Loading the tries…</Waiting>
      </Match>
    </Switch>
  );
}

function Compared(props: { comparison: Comparison; problem: string | undefined }): JSX.Element {
  const { hub } = usePanel();
  const prompts = createMemo(() =>
    hub.approvals.filter((approval) => props.comparison.sessionIds.some((id) => concerns(approval, id))),
  );
  const [step, setStep] = createSignal(0);
  const prompt = createMemo(() => prompts().at(step() % prompts().length));
  const asker = () =>
    props.comparison.tries.find(({ sessionId }) =>
      prompts().some((each) => each === prompt() && concerns(each, sessionId)),
    );
  let body: HTMLDivElement | undefined;

  return (
    <>
      <PageHeader title={props.comparison.title} />
      <div ref={body} class="page-scroll" tabIndex={-1}>
        <div class="tries-page">
          <Show when={props.problem}>
            <NoticeBox tone="failed">
              The tries cannot be followed, and the panel keeps trying: {props.problem}
            </NoticeBox>
          </Show>
          <TriesActions comparison={props.comparison} />
          <ul class="tries-grid" aria-label="Tries">
            <For each={props.comparison.tries}>{(each) => <TryCard shown={each} comparison={props.comparison} />}</For>
          </ul>
          <Answers tries={props.comparison.tries} />
          <CheckOutputs tries={props.comparison.tries} />
          <ComparedChanges tries={props.comparison.tries} />
        </div>
      </div>
      <Show when={prompt()} keyed>
        {(approval) => (
          <div class="tries-dock column">
            <PromptCard approval={approval} onStep={(by) => setStep(step() + by)} onLeave={() => body?.focus()}>
              <span class="truncate small">
                Try {asker()?.number} · {asker()?.label}
                {prompts().length > 1 && `, and ${prompts().length - 1} more`}
              </span>
            </PromptCard>
          </div>
        )}
      </Show>
    </>
  );
}
