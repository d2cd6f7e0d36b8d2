import Check from 'lucide-solid/icons/check';
import GitMerge from 'lucide-solid/icons/git-merge';
import KeyRound from 'lucide-solid/icons/key-round';
import ShieldBan from 'lucide-solid/icons/shield-ban';
import ShieldCheck from 'lucide-solid/icons/shield-check';
import Sliders from 'lucide-solid/icons/sliders-horizontal';
import X from 'lucide-solid/icons/x';
import { createSignal, type JSX, Show } from 'solid-js';
import { type AuditRecord, type Delivery, describeRule, type RuleChange } from '../../protocol/approvals.ts';
import { sessionName } from '../../protocol/session-name.ts';
import { revealHidden } from '../../protocol/text.ts';
import { connectionOf } from '../../protocol/transcript/confined.ts';
import { describeCall, describeConfirmation } from '../../protocol/transcript/describe.ts';
import { sessionHref } from '../context/route.ts';
import { useHub } from '../hub/context.tsx';
import { CallPreview } from '../transcript/tools/CallPreview.tsx';
import { formatMoment } from '../ui/time.ts';

const TARGET_CHARS = 300;

const CHANGES: Record<RuleChange, string> = {
  added: 'Rule added',
  'added-for-run': 'Rule added for one run',
  revoked: 'Rule revoked',
  'session-deleted': 'Rule removed with its session',
};

const TOKEN_CHANGES: Record<string, string> = {
  'token.create': 'Token made',
  'token.pair': 'Device paired',
  'token.revoke': 'Token revoked',
};

const DELIVERIES: Record<Delivery, string> = {
  pending: 'Sent, and not yet acknowledged',
  delivered: 'The worker received the answer',
  unknown: 'The worker may not have received the answer',
  'not-sent': 'The request was over before there was an answer',
};

/** `settled` gives a delivery that is newer than the record's. */
type AuditRowProps<Kept> = { record: Kept; settled: () => Delivery | undefined };

function Decision({ record, settled }: AuditRowProps<Extract<AuditRecord, { type: 'decision' }>>): JSX.Element {
  const hub = useHub();
  const delivery = (): Delivery => (record.delivery === 'pending' ? (settled() ?? 'pending') : record.delivery);
  const hasRun = record.decision === 'approved' && !connectionOf(record.call);
  const who = [...(record.family ?? []), record.sessionId].map(sessionName).join(' › ');
  const [open, setOpen] = createSignal(false);
  const { action, target } = describeCall(record.call);
  const { summary, reason } = describeConfirmation({ ...record, cursor: 0, verdict: record });
  // A session created since is another one under the same name.
  const exists = (): boolean => (hub.session(record.sessionId)?.createdAt ?? Infinity) <= record.at;
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="list-row" data-tone={record.decision === 'denied' ? 'failed' : undefined}>
        {record.decision === 'approved' ? <Check /> : <X />}
        <span class="grow">
          <span class="truncate">
            {revealHidden(action.slice(0, TARGET_CHARS))} <code>{revealHidden(target.slice(0, TARGET_CHARS))}</code>
          </span>
          <span class="muted small">
            {who} · {summary}
            {reason && `: “${reason}”`}{' '}
            <Show when={hasRun}>
              <span class="badge">{record.access === 'confined' ? 'Confined' : 'Full access'}</span>{' '}
            </Show>
            <Show when={delivery() === 'unknown'}>
              <span class="badge" data-tone="attention">
                Delivery unknown
              </span>
            </Show>
          </span>
        </span>
        <time class="muted small">{formatMoment(record.at)}</time>
      </summary>
      <Show when={open()}>
        <div class="audit-detail">
          <CallPreview call={record.call} />
          <dl class="audit-facts small">
            <dt>Session</dt>
            <dd>
              <Show when={exists()} fallback={`${record.sessionId} (the session was deleted)`}>
                <a href={sessionHref(record.sessionId)}>{record.sessionId}</a>
              </Show>
            </dd>
            <dt>Tool</dt>
            <dd>{revealHidden(record.call.name)}</dd>
            <dt>Asked</dt>
            <dd>{formatMoment(record.receivedAt)}</dd>
            <dt>Delivery</dt>
            <dd>{DELIVERIES[delivery()]}</dd>
            <dt>Worker</dt>
            <dd>{record.workerId}</dd>
            <dt>Run</dt>
            <dd>{record.runId}</dd>
          </dl>
        </div>
      </Show>
    </details>
  );
}

function summaryOf(record: Exclude<AuditRecord, { type: 'decision' }>): [string, string, typeof Sliders] {
  switch (record.type) {
    case 'rule':
      return [
        CHANGES[record.change],
        describeRule(record.rule),
        record.rule.effect === 'allow' ? ShieldCheck : ShieldBan,
      ];
    case 'action': {
      const title = (record.subject && TOKEN_CHANGES[record.action]) ?? `Called ${record.action}`;
      return [title, record.subject ?? record.sessionId ?? '', KeyRound];
    }
    case 'mode':
      return [`Mode changed from ${record.previous} to ${record.mode}`, record.sessionId, Sliders];
    case 'landing': {
      const checked = record.check === null ? 'no check' : `checked by ${record.check}`;
      const detail = `${record.sessionId}, on ${record.branch} in ${record.repository}, ${checked}`;
      return [`Landed ${record.commit.slice(0, 12)}`, detail, GitMerge];
    }
  }
}

/** A record never changes but for its delivery, so nothing else here needs to be reactive. */
export function AuditRow({ record, settled }: AuditRowProps<AuditRecord>): JSX.Element {
  if (record.type === 'decision') return <Decision record={record} settled={settled} />;
  const [title, detail, Icon] = summaryOf(record);
  return (
    <div class="list-row">
      <Icon />
      <span class="grow">
        <span>{title}</span>
        <span class="muted small">
          {revealHidden([detail, record.actor && `by ${record.actor.name}`].filter(Boolean).join(' · '))}
        </span>
      </span>
      <time class="muted small">{formatMoment(record.at)}</time>
    </div>
  );
}
