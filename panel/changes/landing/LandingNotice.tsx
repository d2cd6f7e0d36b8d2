import { createMemo, type JSX, Show } from 'solid-js';
import {
  type LandingPhase,
  type LandingProgress,
  type LandingState,
  type LandResult,
  UNMARKED_CONFLICT_ADVICE,
} from '../../../protocol/changes.ts';
import type { Session } from '../../../protocol/session.ts';
import { useHub } from '../../hub/context.tsx';
import { May } from '../../hub/May.tsx';
import { createQuery } from '../../hub/query.ts';
import { Button } from '../../ui/Button.tsx';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { attempt } from '../../ui/Toasts.tsx';
import { formatSpan } from '../../ui/time.ts';
import { asSentence } from '../../ui/words.ts';
import { PathList } from '../review/PathList.tsx';
import { CheckOutput } from './CheckOutput.tsx';
import { UpdateButton } from './UpdateButton.tsx';

const PHASES: Record<LandingPhase, string> = {
  approval: 'Landing waits for your approval of its command.',
  queued: 'Landing waits for another one in this repository.',
  merging: 'Merging with the base…',
  checking: 'Checking the merged result…',
  moving: 'Moving the branch…',
};

function Progress(props: { session: Session; progress: LandingProgress }): JSX.Element {
  const hub = useHub();
  const what = (): string => (props.progress.checkOnly ? 'check' : 'landing');
  const cancel = (): Promise<void> =>
    attempt(`cancel the ${what()}`, hub.client.changes.cancelLanding.mutate({ id: props.session.id }));
  return (
    <>
      <NoticeBox
        tone={props.progress.phase === 'approval' ? 'attention' : 'working'}
        role="status"
        actions={
          <May scope="admin">
            <Button
              size="sm"
              blocked={hub.offline() || (props.progress.phase === 'moving' && 'It is too late')}
              onClick={cancel}
            >
              Cancel {what()}
            </Button>
          </May>
        }
      >
        {PHASES[props.progress.phase].replace(/^Landing/, props.progress.checkOnly ? 'The check' : '$&')}
      </NoticeBox>
      <Show when={props.progress.phase === 'checking' && props.progress.command}>
        {(command) => <CheckOutput command={command()} output={props.progress.output} />}
      </Show>
    </>
  );
}

/** What there is to say about conflicts that an update has already handed to the agent. */
function LeftInPlace(props: { session: Session }): JSX.Element {
  const { client } = useHub();
  const { id } = props.session;
  const view = createQuery(() => client.changes.landing.query({ id }));
  return (
    <Show when={view.value()?.unresolved.length}>
      <p class="muted small">
        The agent left conflicts from an update in place. {view.value()?.hasUnmarked && UNMARKED_CONFLICT_ADVICE}
      </p>
    </Show>
  );
}

function outcomeOf(session: Session, result: LandResult): JSX.Element {
  const HandOver = (): JSX.Element => <UpdateButton session={session}>Hand it to the agent</UpdateButton>;
  switch (result.status) {
    case 'landed':
      return (
        <NoticeBox role="status">
          Landed on {result.branch} as <code>{result.commit.slice(0, 8)}</code>.{' '}
          {result.check ? `Its check passed in ${formatSpan(result.check.durationMs)}.` : 'No check ran.'}
        </NoticeBox>
      );
    case 'conflict':
      return (
        <NoticeBox tone="failed" role="alert" actions={<HandOver />}>
          Nothing landed: the task conflicts with {session.checkout?.base}.
          <PathList paths={result.files} />
          <LeftInPlace session={session} />
        </NoticeBox>
      );
    case 'check-failed':
      return (
        <>
          <NoticeBox tone="failed" role="alert" actions={<HandOver />}>
            Nothing landed: the check{' '}
            {result.check.exitCode === null ? 'was stopped' : `failed with exit code ${result.check.exitCode}`}.
          </NoticeBox>
          <CheckOutput command={result.check.command} output={result.check.output} />
        </>
      );
    case 'blocked':
      return (
        <NoticeBox tone="attention" role="alert">
          Nothing landed. {asSentence(result.reason).replace(/(?<!\.)$/, '.')}
          <PathList paths={result.files} />
        </NoticeBox>
      );
  }
}

/** The landing under way or the last one, also if another page or the command line began it. */
export function LandingNotice(props: { session: Session; state: LandingState | undefined }): JSX.Element {
  const last = createMemo(() => props.state?.last, undefined, { equals: (a, b) => a?.at === b?.at });
  const isOutdated = (): boolean => last()?.result.status === 'landed' && Boolean(props.session.changes?.files);
  return (
    <Show
      when={props.state?.underWay}
      fallback={
        <Show when={!isOutdated() && last()} keyed>
          {({ result }) => outcomeOf(props.session, result)}
        </Show>
      }
    >
      {(progress) => <Progress session={props.session} progress={progress()} />}
    </Show>
  );
}
