import { type Accessor, batch, createEffect, createMemo, createSignal, on } from 'solid-js';
import { createStore } from 'solid-js/store';
import type { AuditFilter, AuditRecord, Delivery } from '../../protocol/approvals.ts';
import { useHub } from '../hub/context.tsx';
import { createPagedQuery, type PagedQuery } from '../hub/paged-query.ts';
import { createSubscription } from '../hub/subscription.ts';

/** New records kept above the first page. Past this, showing them starts the list again. */
const MAX_ARRIVED = 1000;

export type LiveAudit = {
  records: PagedQuery<AuditRecord>;
  /** New records that are held back from the list. */
  waiting: Accessor<number>;
  showWaiting: () => void;
  /** A delivery that was settled after its record was read. */
  settledDelivery: (position: number) => Delivery | undefined;
  problem: Accessor<string | undefined>;
};

/** The records that match `filter`, or none for `null`. New ones join at the top, but not while `isBeingRead`. */
export function createLiveAudit(filter: Accessor<AuditFilter | null>, isBeingRead: () => boolean): LiveAudit {
  const { client } = useHub();
  const paged = createPagedQuery(async (before) => {
    const chosen = filter();
    if (!chosen) return { items: [], next: null };
    const page = await client.approval.audit.query({ ...chosen, before });
    return { items: page.records, next: page.next };
  });
  const [shown, setShown] = createSignal<AuditRecord[]>([]);
  const [waiting, setWaiting] = createSignal(0);
  const [deliveries, setDeliveries] = createStore<Record<number, Delivery>>({});
  const [problem, setProblem] = createSignal<string>();
  /** Oldest first. */
  let arrived: AuditRecord[] = [];
  let newest = 0;

  function showWaiting(): void {
    if (shown().length + waiting() > MAX_ARRIVED) return void paged.reload();
    batch(() => {
      setShown(arrived.toReversed());
      setWaiting(0);
    });
  }

  function receive(records: AuditRecord[]): void {
    const fresh = records.filter(({ position }) => position > newest);
    for (const record of records) {
      const isListed = record.position <= (arrived.at(-1)?.position ?? newest);
      if (isListed && record.type === 'decision') setDeliveries(record.position, record.delivery);
    }
    if (fresh.length === 0) return;
    newest = fresh.at(-1)?.position ?? newest;
    arrived = [...arrived, ...fresh].slice(0, MAX_ARRIVED);
    setWaiting(waiting() + fresh.length);
    if (!isBeingRead()) showWaiting();
  }

  // Changes with each new first page, and not when older pages are added.
  const firstPage = createMemo(() => paged.items()?.[0] ?? paged.items());
  createEffect(
    on(firstPage, () => {
      const [items, chosen] = [paged.items(), filter()];
      arrived = [];
      newest = items?.[0]?.position ?? 0;
      setShown([]);
      setWaiting(0);
      if (!items || !chosen) return void setProblem(undefined);
      // A delivery may have been settled between the page and the subscription.
      const unsettled = items.findLast((record) => record.type === 'decision' && record.delivery === 'pending');
      const after = unsettled ? unsettled.position - 1 : newest;
      const failure = createSubscription(client.approval.onAudit, { ...chosen, after }, receive);
      createEffect(() => setProblem(failure()));
    }),
  );

  const items = createMemo(() => {
    const older = paged.items();
    return older && [...shown(), ...older];
  });
  return {
    records: { ...paged, items },
    waiting,
    showWaiting,
    settledDelivery: (position) => deliveries[position],
    problem,
  };
}
