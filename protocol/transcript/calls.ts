import type { EntryOf } from '../entries.ts';
import type { ReadResult } from '../read-events.ts';
import type { Call } from '../worker-data.ts';
import { couldSettleAs, isShortened } from './arguments.ts';
import { IdlessCalls, isSameBatch } from './idless-calls.ts';
import { type CallConfirmation, type Row, type RowBase, rowBase, type ToolRow } from './rows.ts';

type Stamp = { cursor: number; at: number };

/** A call's current row, and the round's rows that hold it. */
export type Card = { row: ToolRow; rows: Map<string, Row> };

/** How many confirmations under one call id may wait for their proposals. */
const EARLY_PER_ID = 16;

/** The tool calls of one run. Every lookup is by key, so the cost of a batch is its size. */
export class Calls {
  #rows: Map<string, Row>;
  /** The latest call under each id that has no result. */
  readonly #byId = new Map<string, Card>();
  readonly #idless = new IdlessCalls<Card>();
  readonly #open = new Set<Card>();
  /** Confirmations that came before their proposal, oldest first. */
  readonly #early = new Map<string, Card[]>();
  /** What the last response proposed, until its `tool_calls` repeats it. */
  #proposal: Call[] = [];

  constructor(rows: Map<string, Row>) {
    this.#rows = rows;
  }

  /** Takes the calls to another round, once it is known which input a run belongs to. */
  moveTo(rows: Map<string, Row>): void {
    this.#rows = rows;
    for (const card of [...this.#early.values()].flat()) this.#place(card);
  }

  /** A response's `invokes`. The model speaks only when the previous batch is over. */
  propose(entry: Stamp, calls: Call[]): void {
    for (const card of this.#open) {
      // A question still open overtook this response, and belongs to the batch that starts here.
      if (card.row.confirmations.at(-1)?.verdict !== null) this.#close(card);
    }
    this.#proposal = calls;
    for (const [index, call] of calls.entries()) this.#begin(rowBase(entry, index), call);
  }

  /** A `tool_calls` event: usually the last proposal again. */
  dispatch(entry: Stamp, calls: Call[]): void {
    const proposal = this.#proposal;
    this.#proposal = [];
    const proposedIds = new Set(proposal.map((call) => call.id));
    if (proposedIds.has('') && isSameBatch(proposal, calls)) return;
    for (const [index, call] of calls.entries()) {
      const card = proposedIds.has(call.id) ? this.#byId.get(call.id) : undefined;
      if (card?.row.call.name === call.name) updateCard(card, { call: betterCall(card.row, call) });
      else this.#begin(rowBase(entry, index), call);
    }
  }

  /** Returns the calls that the results went to. */
  settle(entry: Stamp, results: ReadResult[]): Card[] {
    this.#proposal = [];
    return results.map((result, index) => {
      const known = this.#takeAnswered(result.call);
      const card = known ?? this.#create(rowBase(entry, index), result.call, false);
      const { row } = card;
      const startedAt = row.confirmations.at(-1)?.verdict?.at ?? row.at;
      const isTimed = known && results.length === 1 && result.error?.stage !== 'unknown';
      const durationMs = isTimed ? Math.max(0, entry.at - startedAt) : null;
      this.#open.delete(card);
      updateCard(card, {
        call: betterCall(row, result.call),
        open: false,
        result: { ...result, cursor: entry.cursor, durationMs },
        unmatched: !known && result.call.id === '',
      });
      return card;
    });
  }

  lacksResult(call: Call): boolean {
    const card = this.#byId.get(call.id);
    return card !== undefined && isAnsweredBy(card.row, call);
  }

  /** Attaches a confirmation that has not been seen before. */
  ask(entry: EntryOf<'approval'>, call: Call): Card {
    const candidates = [
      this.#early.get(call.id)?.at(-1),
      call.id === '' ? this.#idless.find(call.name, undefined) : this.#byId.get(call.id),
    ];
    let card = candidates.find((each) => each && awaitsConfirmation(each.row, call));
    if (!card) {
      card = this.#create(rowBase(entry), call, false);
      this.#early.set(call.id, [...(this.#early.get(call.id) ?? []), card].slice(-EARLY_PER_ID));
    }
    updateCard(card, {
      call: { ...call, extras: { ...card.row.call.extras, ...call.extras } },
      confirmations: [...card.row.confirmations, openConfirmation(entry)],
    });
    return card;
  }

  /** Stops expecting results. One that comes after all still finds its call. */
  close(): void {
    for (const card of this.#open) this.#close(card);
  }

  #close(card: Card): void {
    updateCard(card, { open: false });
    this.#open.delete(card);
  }

  #begin(base: RowBase, call: Call): void {
    const early = this.#takeEarly(call);
    const card = early ?? this.#create(base, call, true);
    if (early) {
      this.#open.add(card);
      this.#place(card);
      updateCard(card, { proposed: true, open: true, call: betterCall(card.row, call) });
    }
    if (call.id === '') this.#idless.add(call, card);
    else this.#byId.set(call.id, card);
  }

  #create(base: RowBase, call: Call, proposed: boolean): Card {
    const card: Card = {
      row: { ...base, kind: 'tool', call, proposed, open: true, confirmations: [], result: null, unmatched: false },
      rows: this.#rows,
    };
    this.#rows.set(base.key, card.row);
    this.#open.add(card);
    return card;
  }

  #place(card: Card): void {
    card.rows.delete(card.row.key);
    card.rows = this.#rows.set(card.row.key, card.row);
  }

  #takeEarly(call: Call): Card | undefined {
    const waiting = this.#early.get(call.id) ?? [];
    const index = waiting.findIndex(
      ({ row }) => row.call.name === call.name && couldSettleAs(call.arguments, row.call.arguments),
    );
    return index < 0 ? undefined : waiting.splice(index, 1)[0];
  }

  #takeAnswered(call: Call): Card | undefined {
    if (call.id === '') {
      const card = this.#idless.find(call.name, call.arguments);
      if (card) this.#idless.remove(call.name, card);
      return card;
    }
    const card = this.#byId.get(call.id);
    if (!card || !isAnsweredBy(card.row, call)) return this.#takeEarly(call);
    this.#byId.delete(call.id);
    return card;
  }
}

/** A connection belongs to no batch: the command that makes it may have outlived its call, and its run. */
export function connectionCard(rows: Map<string, Row>, entry: EntryOf<'approval'>, call: Call): Card {
  const row: ToolRow = {
    ...rowBase(entry),
    kind: 'tool',
    call,
    proposed: false,
    open: false,
    confirmations: [openConfirmation(entry)],
    result: null,
    unmatched: false,
  };
  return { row, rows: rows.set(row.key, row) };
}

function openConfirmation({ approvalId, cursor }: EntryOf<'approval'>): CallConfirmation {
  return { id: approvalId, cursor, verdict: null, delivery: 'pending' };
}

export function updateCard(card: Card, change: Partial<ToolRow>): void {
  card.row = { ...card.row, ...change };
  card.rows.set(card.row.key, card.row);
}

export function updateConfirmation(card: Card, id: string, change: Partial<CallConfirmation>): void {
  updateCard(card, {
    confirmations: card.row.confirmations.map((each) => (each.id === id ? { ...each, ...change } : each)),
  });
}

/** An id is evidence only within its batch: a call from an earlier one must agree on its arguments too. */
function isAnsweredBy(row: ToolRow, query: Call): boolean {
  if (query.name !== '' && query.name !== row.call.name) return false;
  if (row.open || query.arguments === undefined) return true;
  // Either copy may be the one with the defaults filled in.
  return couldSettleAs(row.call.arguments, query.arguments) || couldSettleAs(query.arguments, row.call.arguments);
}

/** True for a call not yet asked about, and for the same question again after an answer that may have been lost. */
function awaitsConfirmation(row: ToolRow, call: Call): boolean {
  if (!row.open || row.call.name !== call.name) return false;
  const last = row.confirmations.at(-1);
  return !last || (last.delivery !== 'delivered' && couldSettleAs(row.call.arguments, call.arguments));
}

/** A confirmation's arguments are complete; after those, the latest copy that was not shortened is best. */
function betterCall(row: ToolRow, next: Call): Call {
  const keep = row.confirmations.length > 0 || next.arguments === undefined || isShortened(next.arguments);
  return {
    ...row.call,
    arguments: keep ? row.call.arguments : next.arguments,
    ...(next.extras && { extras: { ...row.call.extras, ...next.extras } }),
  };
}
