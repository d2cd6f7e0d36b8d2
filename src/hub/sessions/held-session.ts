import { isOpen } from '../../../protocol/requests.ts';
import { Signal } from '../../system/signal.ts';
import type { RequestRecord } from './request-record.ts';
import { isAtRest } from './resting.ts';
import { initialLiveState, type LiveState, type Progress, type SessionRecord, type SessionState } from './session.ts';

/** What sessions are looked up by, which is known without reading a shelved one. */
export type Outline = Pick<SessionRecord, 'token' | 'archived' | 'deleting' | 'tries'> & {
  gitDirectory: string | undefined;
  firstRequestId: string | undefined;
};

export type Contents = { record: SessionRecord; requests: readonly RequestRecord[] };

export type SessionSource = {
  directoryOf(id: string): string;
  /** Reads a shelved session back. `record` is given if it is still about. */
  recall(session: HeldSession, record: SessionRecord | undefined): Contents;
};

/** A record changes in place, so whoever has kept it meanwhile must find the same object in use afterwards. */
export type Shelved = { outline: Outline; lingering: WeakRef<SessionRecord> | null };

export function outlineOf(record: SessionRecord, firstRequestId: string | undefined): Outline {
  const { token, archived, deleting, tries, checkout } = record;
  return { token, archived, deleting, tries, gitDirectory: checkout?.gitDirectory, firstRequestId };
}

/** A session whose record and requests, which are most of its size, can be left to the database while it rests. */
export class HeldSession implements SessionState {
  readonly live: LiveState = initialLiveState();
  readonly changed = new Signal();
  deleted = false;
  readonly #source: SessionSource;
  #held: Contents | Shelved;

  constructor(
    readonly key: number,
    readonly id: string,
    readonly progress: Progress,
    held: Contents | Shelved,
    source: SessionSource,
  ) {
    this.#source = source;
    this.#held = held;
  }

  get directory(): string {
    return this.#source.directoryOf(this.id);
  }

  get record(): SessionRecord {
    return this.contents().record;
  }

  get requests(): readonly RequestRecord[] {
    return this.contents().requests;
  }

  get outline(): Outline {
    return 'outline' in this.#held ? this.#held.outline : outlineOf(this.record, this.requests[0]?.requestId);
  }

  get isResting(): boolean {
    return !this.live.connected && isAtRest(this.record) && !this.requests.some(isOpen);
  }

  contents(): Contents {
    if ('outline' in this.#held) this.#held = this.#source.recall(this, this.#held.lingering?.deref());
    return this.#held;
  }

  /** Only for a session whose every change is stored. */
  shelve(): void {
    this.#held = { outline: this.outline, lingering: new WeakRef(this.record) };
  }
}
