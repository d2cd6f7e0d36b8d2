import { join } from 'node:path';
import { asObject, asString } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { replacePrivateFile } from '../../system/replace-file.ts';
import { SessionDisk } from '../journal/disk.ts';
import { damagedJournal, Journal } from '../journal/journal.ts';
import { JournalBacklog } from '../journal/journal-backlog.ts';
import type { WorkerSettings } from '../settings/load.ts';
import type { Emit } from '../wire/events.ts';
import { applyChange, conversationChangeSchema } from './changes.ts';
import { lockSession } from './lock.ts';
import { renderSnapshot } from './markdown.ts';
import { emptySnapshot, readSavedState, type SavedState } from './snapshot.ts';
import { SnapshotFile } from './snapshot-file.ts';

/** What a session keeps on disk: a snapshot of the conversation, and a journal of the changes and events since. */
export class SessionStore {
  readonly disk = new SessionDisk();
  readonly backlog: JournalBacklog;
  readonly #settings: WorkerSettings;
  readonly #journal: Journal;
  readonly #file: SnapshotFile;

  /** Takes the session lock. */
  constructor(settings: WorkerSettings, workerId: string) {
    lockSession(settings.paths.session);
    this.#settings = settings;
    this.#journal = new Journal(join(settings.paths.state, 'journal'), workerId);
    this.#file = new SnapshotFile(join(settings.paths.state, 'state.json'));
    this.backlog = new JournalBacklog(workerId, this.#journal, this.disk);
  }

  get snapshotIsBehind(): boolean {
    return this.#journal.holdsUnsavedChanges;
  }

  /** The conversation as the last worker left it. Throws, changing nothing, when that cannot be read. */
  restore(sessionId: string): SavedState {
    const { persistence, paths } = this.#settings;
    const state = persistence.restore === 'if_present' ? readSavedState(paths.state, sessionId) : null;
    if (!state) return this.#startAfresh(sessionId);
    if (!state.meta.journal) return state;
    for (const { change, where } of this.#journal.changesAfter(state.meta.journal)) {
      const parsed = conversationChangeSchema.safeParse(change);
      if (!parsed.success) throw damagedJournal(where);
      applyChange(state, parsed.data);
    }
    return state;
  }

  /** Writes the snapshot, after all that waits for the journal, so that it never knows more than the journal did. */
  save(state: SavedState, emit: Emit): void {
    this.disk.write(this.#file.path, () =>
      this.#journal.checkpoint((journal) => this.#file.save({ ...state, meta: { ...state.meta, journal } })),
    );
    const { persistence, paths } = this.#settings;
    try {
      if (persistence.readable) replacePrivateFile(join(paths.state, 'readable.md'), renderSnapshot(state));
    } catch (error) {
      emit('export_error', {
        message: `cannot write readable.md: ${errorMessage(error)}`,
        operation: 'readable_export',
      });
    }
  }

  /** Makes a last try at what waits for space. */
  close(): void {
    this.#file.dropSpare();
    this.disk.retry();
    if (this.disk.shortage !== null) this.disk.fail(`cannot save: ${this.disk.shortage}`);
  }

  /** The conversation is forgotten, but a request that has run must still not run again. */
  #startAfresh(sessionId: string): SavedState {
    const state = emptySnapshot(sessionId);
    for (const { event, ids, json } of this.#journal.events()) {
      if (event === 'input_admitted') applyChange(state, { kind: 'request', request_id: ids.request_id });
      if (event !== 'input_steered') continue;
      applyChange(state, { kind: 'request', request_id: asString(asObject(JSON.parse(json)).request_id) });
    }
    return state;
  }
}
