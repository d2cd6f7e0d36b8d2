import type { Entry, EntryOf } from '../entries.ts';
import { type EventNamed, readEvent } from '../events.ts';
import { SELF_RECOVERY, UNPROMPTED_PREFIX, WITHDRAWN } from '../extensions.ts';
import { type ReadResult, readCall, readContent } from '../read-events.ts';
import { TRUST_TOOLS } from '../tool-names.ts';
import { BackgroundCommands } from './background.ts';
import { type Card, connectionCard, updateCard, updateConfirmation } from './calls.ts';
import { connectionOf } from './confined.ts';
import * as say from './notices.ts';
import { responseRow } from './response-row.ts';
import { type OpenRound, Rounds } from './rounds.ts';
import { type InputRow, type Notice, type OutcomeRow, type Round, type Row, rowBase } from './rows.ts';

type Event = EntryOf<'event'>;
type Ending = Pick<OutcomeRow, 'status' | 'error' | 'failure' | 'cutOff'>;
type Unshown =
  | 'options'
  | 'persisted'
  | 'model_cost'
  | 'model_delta'
  | 'call_output'
  | 'history'
  | 'history_error'
  | 'answer'
  | 'answer_error'
  | 'rewind'
  | 'rewind_error';

/**
 * Turns a session's entries into rounds of rows. Entries go in oldest first and may start anywhere, even mid-run;
 * the result depends only on the entries, not on how they were batched. To add older ones, fold again.
 */
export class Transcript {
  readonly #rounds = new Rounds();
  readonly #confirmations = new Map<string, Card>();
  readonly #background = new BackgroundCommands();
  /** Conditions that every status repeats and that are told once. */
  readonly #told = new Set<string>();
  #active: OpenRound | null = null;
  /** The latest round that ended without a report. */
  #cutOff: OpenRound | null = null;
  #workerId = '';
  #stopping = false;
  #lostLink: { round: Round; entry: Entry } | null = null;
  #historyCursor = 0;

  get rounds(): readonly Round[] {
    return this.#rounds.all;
  }

  /** The newest entry after which the worker's history may add to the log or has been replaced, or 0. */
  get historyCursor(): number {
    return this.#historyCursor;
  }

  rows(): Row[] {
    return this.rounds.flatMap((round) => [...round.rows.values()]);
  }

  append(entries: Iterable<Entry>): this {
    for (const entry of entries) this.#entry(entry);
    return this;
  }

  #entry(entry: Entry): unknown {
    switch (entry.kind) {
      case 'event':
        return this.#event(entry);
      case 'input':
        return this.#input(entry);
      case 'input-unknown':
        return this.#rounds.markInput(entry.requestId, 'unknown');
      case 'approval':
        return this.#approval(entry);
      case 'delivery': {
        const card = this.#confirmations.get(entry.approvalId);
        return card && updateConfirmation(card, entry.approvalId, { delivery: entry.delivery });
      }
      case 'answer':
        return this.#answer(entry);
      case 'link':
        return this.#link(entry);
      case 'process':
        return this.#process(entry);
      case 'gap':
        this.#historyCursor = entry.cursor;
        return this.#notice(entry, say.gapNotice(entry.missing));
      case 'cancel':
        return this.#notice(entry, say.attributed(say.CANCEL_REQUESTED, entry.actor));
      case 'mode':
        return this.#notice(entry, say.attributed(say.modeNotice(entry.mode), entry.actor));
      case 'notice':
        return this.#notice(entry, say.hubNotice(entry));
    }
  }

  #input(entry: EntryOf<'input'>): void {
    const { operation, steered } = entry;
    const content = readContent(entry.content);
    const row: InputRow = { ...rowBase(entry), kind: 'input', operation, content, state: 'sent', reason: '' };
    if (entry.actor) row.sender = entry.actor.name;
    if (entry.requestId.startsWith(UNPROMPTED_PREFIX)) row.unprompted = true;
    if (steered) add(this.#rounds.of(steered), { ...row, state: 'admitted', steered: true });
    else this.#rounds.addInput(entry.requestId, row);
  }

  #event(entry: Event): unknown {
    if (entry.workerId !== this.#workerId) {
      if (this.#active?.workerId !== entry.workerId)
        this.#interrupt(entry, 'The worker restarted during this run.', true);
      this.#background.workerReplaced();
      this.#workerId = entry.workerId;
      this.#told.clear();
    }
    const event = readEvent(entry);
    switch (event.name) {
      case 'ready':
      case 'status':
        return this.#status(entry, event);
      case 'input_admitted':
        return this.#admitted(entry, event);
      case 'input_rejected':
        if (event.code === WITHDRAWN) return;
        if (this.#rounds.markInput(event.rejectedId, 'rejected', event.message)) return;
        return this.#notice(entry, say.rejectionNotice(event.message));
      case 'run_started':
      case 'input_committed':
      case 'input_steered':
        return this.#run(entry);
      case 'model_response':
        return this.#response(entry, event);
      case 'tool_calls': {
        const round = this.#run(entry);
        round.calls.dispatch(entry, event.calls);
        if (event.omitted !== round.omittedCalls) this.#omitted(round, entry, event.omitted, 'more call');
        round.omittedCalls = 0;
        return;
      }
      case 'tool_results': {
        const round = this.#run(entry);
        const own = event.results.filter((result) => !this.#closesCutOffCall(entry, result));
        for (const card of round.calls.settle(entry, own)) this.#background.observe(card);
        return this.#omitted(round, entry, event.omitted, 'more result');
      }
      case 'process_ended':
        return this.#background.ended(event.processId, event.exitCode?.toString() ?? null);
      case 'sandbox_notice':
        return this.#notice(entry, say.sandboxNotice(event));
      case 'model_notice':
        return this.#notice(entry, say.modelNotice(event), this.#run(entry));
      case 'model_retry':
        return this.#notice(entry, say.retryNotice(event), this.#run(entry));
      case 'compact_finished':
        return this.#compacted(entry, event);
      case 'run_finished':
        return this.#finished(entry, event);
      case 'export_error':
        return this.#notice(entry, say.exportErrorNotice(event));
      case 'error':
        if (!event.fatal) return this.#notice(entry, say.errorNotice(event.message));
        this.#tellOnce(entry, say.storageNotice(event.message));
        return this.#interrupt(entry, 'The worker stopped because it could not save.');
      case 'unknown':
        return this.#notice(entry, say.unknownEventNotice(entry));
      default:
        return event.name satisfies Unshown;
    }
  }

  /** A worker that finds calls open tells its model, in the next run, that their outcome is unknown. */
  #closesCutOffCall(entry: Event, result: ReadResult): boolean {
    const calls = this.#cutOff?.calls;
    if (result.error?.stage !== 'unknown' || !calls?.lacksResult(result.call)) return false;
    calls.settle(entry, [result]);
    return true;
  }

  /** The round of an event that only a run under way can send. */
  #run(entry: Event): OpenRound {
    const round = this.#rounds.of(entry, { admission: entry.event === 'input_admitted' });
    if (round.end?.reported) return round;
    if (round.end) round.rows.delete(round.end.key);
    round.end = null;
    if (this.#active !== round) this.#interrupt(entry, 'The next run began before this one reported its end.');
    this.#active = round;
    return round;
  }

  #admitted(entry: Event, { operation }: EventNamed<'input_admitted'>): void {
    const round = this.#run(entry);
    round.startedAt = entry.at;
    if (round.inputKey) return;
    round.inputKey = rowBase(entry).key;
    add(round, { ...rowBase(entry), kind: 'input', operation, content: null, state: 'admitted', reason: '' });
    if (operation === 'message') this.#historyCursor = entry.cursor;
  }

  #response(entry: Event, response: EventNamed<'model_response'>): void {
    const round = this.#run(entry);
    const row = responseRow(rowBase(entry), response);
    round.commits.add(response.commitSequence);
    if (row) add(round, row);
    if (row?.shortened) round.shortened.set(row.commitSequence, row.key);
    round.calls.propose(entry, response.calls);
    round.omittedCalls = response.omittedCalls;
    this.#omitted(round, entry, round.omittedCalls, 'more call');
  }

  #compacted(entry: Event, event: EventNamed<'compact_finished'>): void {
    const { automatic, summary, removedTurns, archive, cleanupError } = event;
    this.#historyCursor = entry.cursor;
    add(this.#run(entry), {
      ...rowBase(entry),
      kind: 'compaction',
      automatic,
      summary,
      removedTurns,
      archive,
      cleanupError,
    });
  }

  #answer(entry: EntryOf<'answer'>): void {
    const round = this.#rounds.find(entry);
    const row = round?.rows.get(round.shortened.get(entry.commitSequence) ?? '');
    if (!round || row?.kind !== 'response') return;
    add(round, { ...row, content: readContent(entry.content), shortened: false, answerCursor: entry.cursor });
  }

  #approval(entry: EntryOf<'approval'>): void {
    const card = this.#confirmations.get(entry.approvalId) ?? this.#ask(entry);
    this.#confirmations.set(entry.approvalId, card);
    if (entry.state === 'asked') return;
    const { decision, reason, decidedBy, access, answers, at } = entry;
    updateConfirmation(card, entry.approvalId, { verdict: { decision, reason, decidedBy, access, answers, at } });
    // The hub asked this itself, as for a project's setup or check, so no worker will report a result.
    const isHubs = entry.workerId === '' && entry.runId === '';
    if (isHubs || TRUST_TOOLS.includes(entry.call.name)) updateCard(card, { open: false });
  }

  #ask(entry: EntryOf<'approval'>): Card {
    const call = readCall(entry.call);
    if (connectionOf(call)) return connectionCard((this.#active ?? this.#rounds.between()).rows, entry, call);
    const round = this.#rounds.of(entry);
    const card = round.calls.ask(entry, call);
    if (round.end) round.calls.close();
    return card;
  }

  #status(entry: Event, { active, worker }: EventNamed<'ready' | 'status'>): void {
    if (worker.storageFailed) this.#tellOnce(entry, say.storageNotice(''));
    if (active && entry.runId !== '') this.#run(entry);
    if (active !== false) return;
    this.#interrupt(entry, 'The worker is idle, and its report of this run’s end never arrived.');
    if (worker.phase !== 'tools' && worker.phase !== 'blocked') return;
    this.#tellOnce(entry, say.blockedNotice(worker.capabilities.includes(SELF_RECOVERY)));
  }

  #finished(entry: Event, { status, error, failure, omittedEvents: shed }: EventNamed<'run_finished'>): void {
    const round = this.#run(entry);
    this.#omitted(round, entry, shed, 'event');
    const input = round.rows.get(round.inputKey ?? '');
    if (shed > 0 || (input?.kind === 'input' && !input.content)) this.#historyCursor = entry.cursor;
    this.#end(round, entry, { status, error, failure }, true);
  }

  /** Ends the run under way, if there is one, without word from it. */
  #interrupt(entry: Entry, why: string, cutOff?: true): void {
    if (!this.#active) return;
    this.#historyCursor = entry.cursor;
    this.#end(this.#active, entry, { status: 'unknown', error: why, failure: null, cutOff }, false);
  }

  #end(round: OpenRound, entry: Entry, how: Ending, reported: boolean): void {
    const base = rowBase(entry, reported ? 'end' : 'lost');
    const durationMs = reported && round.startedAt !== null ? Math.max(0, entry.at - round.startedAt) : null;
    round.calls.close();
    if (!reported) this.#cutOff = round;
    round.end = { key: base.key, reported };
    add(round, { ...base, kind: 'outcome', workerId: round.workerId, runId: round.runId, durationMs, ...how });
    if (this.#active === round) this.#active = null;
  }

  #link(entry: EntryOf<'link'>): void {
    const lost = this.#lostLink;
    if (entry.state === 'connected') {
      if (lost) this.#notice(lost.entry, say.linkRestored(entry.at - lost.entry.at), lost.round);
      this.#lostLink = null;
      this.#stopping = false;
    } else if (this.#active && !this.#stopping && !lost) {
      this.#lostLink = { entry, round: this.#notice(entry, say.linkLost(entry.reason)) };
    }
  }

  #process(entry: EntryOf<'process'>): void {
    const ended = entry.state === 'stopped' || entry.state === 'exited' || entry.state === 'failed';
    // A socket that closes because its process ends is not a lost connection.
    this.#stopping = ended || entry.state === 'stopping';
    if (ended) {
      this.#lostLink?.round.rows.delete(rowBase(this.#lostLink.entry, 'notice').key);
      this.#lostLink = null;
      this.#interrupt(entry, 'The worker ended during this run.', true);
      this.#background.workerEnded();
      this.#rounds.abandonInputs();
    }
    const notice = say.processNotice(entry);
    // Apart from the run, so that what a dead worker's journal adds to that comes first.
    if (notice) this.#notice(entry, notice, this.#rounds.between());
  }

  #omitted(round: Round, entry: Entry, count: number, noun: string): void {
    if (count > 0) this.#notice(entry, say.omittedNotice(count, noun), round);
  }

  #tellOnce(entry: Entry, notice: Notice): void {
    if (this.#told.has(notice.code)) return;
    this.#told.add(notice.code);
    this.#notice(entry, notice, undefined, notice.code);
  }

  #notice(entry: Entry, notice: Notice, round: Round = this.#active ?? this.#rounds.last(), part = 'notice'): Round {
    add(round, { ...rowBase(entry, part), kind: 'notice', ...notice });
    return round;
  }
}

function add(round: Round, row: Row): void {
  round.rows.set(row.key, row);
}

/** The rows of a whole log, or of any stretch of one. */
export function foldEntries(entries: Iterable<Entry>): Row[] {
  return new Transcript().append(entries).rows();
}
