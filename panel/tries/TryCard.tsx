import GitMerge from 'lucide-solid/icons/git-merge';
import { createEffect, type JSX, Show } from 'solid-js';
import { formatSpend } from '../../protocol/model-use.ts';
import { formatDuration, plural } from '../../protocol/transcript/notices.ts';
import {
  type Comparison,
  describeVerdict,
  isAtWork,
  type Try,
  type TryState,
  verdictOf,
} from '../../protocol/tries.ts';
import { LandingNotice } from '../changes/landing/LandingNotice.tsx';
import { LineCounts } from '../changes/summary/LineCounts.tsx';
import { usePanel } from '../context/panel.ts';
import { sessionHref } from '../context/route.ts';
import { May } from '../hub/May.tsx';
import { Button } from '../ui/Button.tsx';
import type { Tone } from '../ui/NoticeBox.tsx';
import { Spinner } from '../ui/Spinner.tsx';
import { createClock } from '../ui/time.ts';
import { LandTryDialog } from './dialogs.tsx';

const STATES: Record<TryState, { label: string; tone: Tone }> = {
  working: { label: 'Working', tone: 'working' },
  'needs-you': { label: 'Needs you', tone: 'attention' },
  completed: { label: 'Completed', tone: 'neutral' },
  failed: { label: 'Failed', tone: 'failed' },
  stopped: { label: 'Stopped', tone: 'neutral' },
};

function Fact(props: { name: string; tone?: Tone; children: JSX.Element }): JSX.Element {
  return (
    <>
      <dt class="muted">{props.name}</dt>
      <dd data-tone={props.tone}>{props.children}</dd>
    </>
  );
}

/** One try in figures, and the way to land it. */
export function TryCard(props: { shown: Try; comparison: Comparison }): JSX.Element {
  const { hub, showDialog, unread } = usePanel();
  const { shown, comparison } = props;
  const now = createClock(1000);
  const session = () => hub.session(shown.sessionId);
  createEffect(() => {
    const own = session();
    if (own && !document.hidden) unread.markRead(own);
  });
  const isDone = (): boolean => shown.hasLanded && !shown.changes?.files;
  const time = (): number => shown.durationMs + Math.max(0, now() - (shown.runningSince ?? now()));
  const failsCheck = (): boolean => (verdictOf(shown)?.status ?? 'passed') !== 'passed';

  function checkText(): string {
    const verdict = verdictOf(shown);
    if (shown.landing.underWay) return 'Under way';
    return verdict ? describeVerdict(verdict) : 'Not run';
  }

  function whyNoLanding(): string | false {
    if (isAtWork(shown)) return 'Wait for the run to end, or cancel it';
    if (shown.landing.underWay) return 'A check or a landing is under way';
    return hub.offline() || (!shown.changes?.files && 'This try has no changes');
  }

  function land(): void {
    const own = session();
    if (own)
      showDialog(({ onClose }) => (
        <LandTryDialog session={own} shown={shown} comparison={comparison} onClose={onClose} />
      ));
  }

  return (
    <li class="try-card" aria-label={`Try ${shown.number}`}>
      <div class="row">
        <span class="try-number">{shown.number}</span>
        <h2 class="grow truncate" title={shown.label}>
          {shown.label}
        </h2>
        <span class="badge" role="status" data-tone={STATES[shown.state].tone}>
          <Show when={shown.state === 'working'}>
            <Spinner />
          </Show>
          {isDone() && !isAtWork(shown) ? 'Landed' : STATES[shown.state].label}
        </span>
      </div>
      <dl>
        <Fact name="Changes">
          <Show when={shown.changes?.files ? shown.changes : undefined} fallback={isDone() ? 'All landed' : 'None'}>
            {(changes) => (
              <>
                {plural(changes().files, 'file')} <LineCounts added={changes().added} removed={changes().removed} />
              </>
            )}
          </Show>
        </Fact>
        <Fact name="Check" tone={failsCheck() && !shown.landing.underWay ? 'failed' : undefined}>
          {checkText()}
        </Fact>
        <Fact name="Time">{time() > 0 ? formatDuration(time()) : '–'}</Fact>
        <Fact name="Cost">{formatSpend(shown.cost) || '–'}</Fact>
      </dl>
      <div class="row">
        <a class="button" data-variant="secondary" data-size="sm" href={sessionHref(shown.sessionId)}>
          Open<span class="sr-only"> try {shown.number}</span>
        </a>
        <May scope="admin">
          <Button size="sm" aria-label={`Land try ${shown.number}…`} blocked={whyNoLanding()} onClick={land}>
            <GitMerge />
            Land…
          </Button>
        </May>
      </div>
      <Show when={session()}>{(own) => <LandingNotice session={own()} state={shown.landing} />}</Show>
    </li>
  );
}
