import { Calls } from './calls.ts';
import { type InputRow, type Round, runKey } from './rows.ts';

/** A round, and what the fold must remember about it. */
export type OpenRound = Round & {
  calls: Calls;
  inputKey: string | null;
  /** Its input has been neither admitted nor refused. */
  waiting: boolean;
  /** Set when the run is over. Only a `reported` end is final: an inferred one is withdrawn if the run goes on. */
  end: { key: string; reported: boolean } | null;
  startedAt: number | null;
  /** Row keys of shortened responses, by `commit_sequence`. */
  shortened: Map<string, string>;
  /** Omitted calls that the last response already told of. */
  omittedCalls: number;
};

type RunIds = { workerId: string; runId: string; requestId?: string };

/** Finds the round that an entry belongs to. An input sent during a run gets a round after that run's. */
export class Rounds {
  readonly all: OpenRound[] = [];
  readonly #byRun = new Map<string, OpenRound>();
  /** Inputs that no run has claimed yet. */
  readonly #waiting = new Map<string, OpenRound>();

  #create(index = this.all.length): OpenRound {
    const rows: Round['rows'] = new Map();
    const round: OpenRound = {
      workerId: '',
      runId: '',
      rows,
      commits: new Set(),
      calls: new Calls(rows),
      inputKey: null,
      waiting: false,
      end: null,
      startedAt: null,
      shortened: new Map(),
      omittedCalls: 0,
    };
    this.all.splice(index, 0, round);
    return round;
  }

  last(): OpenRound {
    return this.all.at(-1) ?? this.#create();
  }

  addInput(requestId: string, row: InputRow): void {
    const round = this.#create();
    round.inputKey = row.key;
    round.waiting = true;
    round.rows.set(row.key, row);
    this.#waiting.set(requestId, round);
  }

  /** False when no such input is waiting. */
  markInput(requestId: string, state: InputRow['state'], reason = ''): boolean {
    const round = this.#waiting.get(requestId);
    const row = round?.rows.get(round.inputKey ?? '');
    if (!round || row?.kind !== 'input') return false;
    round.rows.set(row.key, { ...row, state, reason });
    round.waiting = state === 'unknown';
    // A refusal does not use up the id, so the same input may still be admitted.
    if (state === 'admitted') this.#waiting.delete(requestId);
    return true;
  }

  /** Once its worker has ended, an input in doubt no longer waits. One that is only `sent` goes to the next worker. */
  abandonInputs(): void {
    for (const round of this.#waiting.values()) {
      const row = round.rows.get(round.inputKey ?? '');
      if (row?.kind === 'input' && row.state === 'unknown') round.waiting = false;
    }
  }

  /** A new round after all that have begun, and before any input that still waits. */
  between(): OpenRound {
    return this.#create(this.all.findLastIndex((each) => !each.waiting) + 1);
  }

  find(ids: RunIds): OpenRound | undefined {
    return this.#byRun.get(runKey(ids.workerId, ids.runId));
  }

  /** The round of a run, made if need be. Any event of a run proves that its input was admitted. */
  of(ids: RunIds, options: { admission?: boolean } = {}): OpenRound {
    const found = this.find(ids);
    const known = options.admission && found?.end?.reported ? undefined : found;
    const input = known?.inputKey ? undefined : this.#waiting.get(ids.requestId ?? '');
    if (known && !input) return known;

    // A run whose input is out of sight was sent before any input that still waits.
    const round = input ?? this.between();
    if (input) this.markInput(ids.requestId ?? '', 'admitted');
    if (known) {
      // A confirmation overtook the admission, and names no request.
      round.calls = known.calls;
      round.calls.moveTo(round.rows);
    }
    round.workerId = ids.workerId;
    round.runId = ids.runId;
    this.#byRun.set(runKey(ids.workerId, ids.runId), round);
    return round;
  }
}
