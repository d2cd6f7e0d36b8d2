import Download from 'lucide-solid/icons/download';
import ScrollText from 'lucide-solid/icons/scroll-text';
import { type JSX, Show } from 'solid-js';
import type { AuditFilter } from '../../protocol/approvals.ts';
import { isId } from '../../protocol/ids.ts';
import { exportTexts } from '../../protocol/search.ts';
import { usePanel } from '../context/panel.ts';
import { createAddressField } from '../page/address.ts';
import { PageHeader } from '../page/PageHeader.tsx';
import { Button } from '../ui/Button.tsx';
import { debounced } from '../ui/debounce.ts';
import { download } from '../ui/download.ts';
import { Empty } from '../ui/Empty.tsx';
import { SelectField, TextField } from '../ui/Field.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { PagedList } from '../ui/PagedList.tsx';
import { attempt } from '../ui/Toasts.tsx';
import { AuditRow } from './AuditRow.tsx';
import { createLiveAudit } from './live-audit.ts';
import './audit.css';

const KINDS: Record<string, AuditFilter> = {
  Everything: {},
  Approved: { decision: 'approved' },
  'Ran confined': { access: 'confined' },
  'Ran with full access': { access: 'full' },
  Denied: { decision: 'denied' },
  'Delivery unknown': { delivery: 'unknown' },
  'Rule changes': { type: 'rule' },
  'Mode changes': { type: 'mode' },
  Landings: { type: 'landing' },
  Tokens: { type: 'action' },
};

const DECIDERS: Record<string, AuditFilter['by']> = {
  Anything: undefined,
  'The operator': 'operator',
  'A rule': 'rule',
  'The mode': 'mode',
  'Subagent policy': 'child-policy',
  'The deadline': 'deadline',
  'Identity check': 'identity',
  'A disconnect': 'disconnect',
  'A cancel': 'cancel',
  'A stop': 'stop',
  'A shutdown': 'shutdown',
  'A storage fault': 'storage',
};

export default function AuditPage(): JSX.Element {
  const { hub, route } = usePanel();
  const [typedText, setText] = createAddressField('text');
  const [typedSession, setSession] = createAddressField('session');
  const [kind, setKind] = createAddressField('show');
  const [decider, setDecider] = createAddressField('by');
  const [text, session] = [debounced(typedText), debounced(typedSession)];
  const filter = (): AuditFilter => ({
    ...KINDS[kind()],
    by: DECIDERS[decider()],
    text: text().trim() || undefined,
    sessionId: session().trim() || undefined,
    ruleId: route().query.get('rule') ?? undefined,
  });
  const canMatch = (): boolean => session().trim() === '' || isId(session().trim());
  let scroller: HTMLDivElement | undefined;
  const isBeingRead = (): boolean =>
    !!scroller?.scrollTop ||
    !!scroller?.querySelector('details[open], .list:hover, .list:focus-within') ||
    getSelection()?.type === 'Range';
  const audit = createLiveAudit(() => (canMatch() ? filter() : null), isBeingRead);

  function showNew(): void {
    audit.showWaiting();
    scroller?.scrollTo(0, 0);
  }

  function save(): void {
    const chosen = filter();
    const texts = exportTexts<number>((from) => hub.client.approval.exportAudit.query({ ...chosen, from }));
    attempt('export the audit trail', download('audit.jsonl', texts));
  }

  return (
    <>
      <PageHeader title="Audit trail">
        <span class="grow" />
        <Show when={audit.waiting() > 0}>
          <Button size="sm" variant="primary" onClick={showNew}>
            Show {audit.waiting()} new
          </Button>
        </Show>
        <Button
          size="sm"
          tip="Every matching record, as JSON Lines"
          blocked={hub.offline() || (!canMatch() && 'No session can have that name')}
          onClick={save}
        >
          <Download />
          Export
        </Button>
      </PageHeader>
      <div ref={scroller} class="page-scroll">
        <div class="list-page column stack">
          <search class="audit-filters">
            <TextField type="search" label="Contains" maxLength={1000} value={typedText()} onValue={setText} />
            <TextField
              label="Session"
              placeholder="All, deleted too"
              title="Takes in its subagents"
              suggestions={hub.sessions.map(({ id }) => id)}
              value={typedSession()}
              onValue={setSession}
            />
            <SelectField label="Show" options={Object.keys(KINDS)} value={kind()} onValue={setKind} />
            <SelectField label="Decided by" options={Object.keys(DECIDERS)} value={decider()} onValue={setDecider} />
          </search>
          <Show when={filter().ruleId}>
            <NoticeBox>
              These are the records of one rule. <a href="#/audit">Show all</a>
            </NoticeBox>
          </Show>
          <Show when={audit.problem()}>
            <NoticeBox tone="failed" role="alert">
              New records are not arriving: {audit.problem()}. Trying again.
            </NoticeBox>
          </Show>
          <PagedList
            label="Audit records"
            query={audit.records}
            empty={
              <Empty icon={<ScrollText />} title="No records">
                {Object.values(filter()).some(Boolean)
                  ? 'Nothing matches these filters.'
                  : 'Every decision on a tool call, and every change of a rule or mode, is kept here.'}
              </Empty>
            }
          >
            {(record) => <AuditRow record={record} settled={() => audit.settledDelivery(record.position)} />}
          </PagedList>
        </div>
      </div>
    </>
  );
}
