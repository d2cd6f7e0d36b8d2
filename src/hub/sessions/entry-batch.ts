import type { Entry } from '../../../protocol/entries.ts';
import { parseEntry, type StoredEntry } from '../store/entry-rows.ts';

/** Sends a batch at once, or returns `false` to have it come the usual way. */
export type Shortcut = (batch: EntryBatch) => boolean;

/** Entries on their way to a subscriber. A socket sends them as they were stored, so they are parsed only on demand. */
export class EntryBatch {
  readonly #stored: StoredEntry[];

  /** Through `offerShortcut`, whoever sends this batch can ask to be handed the later ones directly. */
  constructor(
    stored: StoredEntry[],
    readonly offerShortcut?: (shortcut: Shortcut) => void,
  ) {
    this.#stored = stored;
  }

  get lastCursor(): number {
    return this.#stored.at(-1)?.cursor ?? 0;
  }

  get entries(): Entry[] {
    return this.#stored.map(parseEntry);
  }

  toJSON(): { entries: Entry[] } {
    return { entries: this.entries };
  }

  /** `JSON.stringify(this)` between two texts, put together with one copy. */
  toText(before = '', after = ''): string {
    const pieces = [before, '{"entries":['];
    let comma = '';
    for (const { cursor, at, body } of this.#stored) {
      pieces.push(`${comma}{"cursor":${cursor},"at":${at},`, body.slice(1));
      comma = ',';
    }
    pieces.push(']}', after);
    return pieces.join('');
  }
}
