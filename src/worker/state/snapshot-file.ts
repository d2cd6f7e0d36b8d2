import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { syncFolder } from '../journal/disk.ts';
import type { SavedState, SavedTurn } from './snapshot.ts';

/** A file's first `bytes` hold the first `count` of these turns. */
type Prefix = { turns: SavedTurn[]; count: number; bytes: number; inode: number };

const OPENING = '{"turns":[';

/**
 * Replaces `state.json` atomically at the cost of what is new. The copy that it replaces is kept as a spare, and the
 * next save brings that up to date in place before it swaps the two. Only the last turn of a conversation ever
 * changes, so the turns come first in the file.
 */
export class SnapshotFile {
  readonly path: string;
  readonly #sparePath: string;
  #current: Prefix | null = null;
  #spare: Prefix | null = null;

  constructor(path: string) {
    this.path = path;
    this.#sparePath = `${path}.spare`;
  }

  save(snapshot: SavedState): void {
    try {
      const written = this.#updateSpare(snapshot);
      this.#spare = this.#swap() ? this.#current : null;
      this.#current = written;
    } catch (error) {
      this.dropSpare();
      throw error;
    }
    syncFolder(dirname(this.path));
  }

  dropSpare(): void {
    this.#spare = null;
    fs.rmSync(this.#sparePath, { force: true });
  }

  #updateSpare({ turns, ...rest }: SavedState): Prefix {
    const stats = fs.lstatSync(this.#sparePath, { throwIfNoEntry: false });
    // A second link is someone's backup, which must not change under them.
    const isUsable = this.#spare?.turns === turns && stats?.ino === this.#spare.inode && stats.nlink === 1;
    if (!isUsable) this.dropSpare();
    const { count: known, bytes: start } = this.#spare ?? { count: 0, bytes: 0 };

    const count = Math.max(0, turns.length - 1);
    const added = turns.slice(known, count).map((turn) => `${JSON.stringify(turn)},`);
    const settled = (start === 0 ? OPENING : '') + added.join('');
    const last = turns.length > 0 ? JSON.stringify(turns[count]) : '';
    const bytes = Buffer.from(`${settled}${last}],${JSON.stringify(rest).slice(1)}`);

    fs.mkdirSync(dirname(this.path), { recursive: true });
    const file = fs.openSync(this.#sparePath, isUsable ? 'a' : 'ax', 0o600);
    try {
      fs.ftruncateSync(file, start);
      fs.appendFileSync(file, bytes);
      fs.fsyncSync(file);
      return { turns, count, bytes: start + Buffer.byteLength(settled), inode: fs.fstatSync(file).ino };
    } finally {
      fs.closeSync(file);
    }
  }

  /** Returns whether the replaced copy is now the spare. */
  #swap(): boolean {
    const parked = `${this.path}.parked`;
    fs.rmSync(parked, { force: true });
    let isKept = this.#current !== null;
    try {
      if (isKept) fs.linkSync(this.path, parked);
    } catch {
      // On a file system without hard links, each save writes the whole conversation.
      isKept = false;
    }
    fs.renameSync(this.#sparePath, this.path);
    if (isKept) fs.renameSync(parked, this.#sparePath);
    return isKept;
  }
}
