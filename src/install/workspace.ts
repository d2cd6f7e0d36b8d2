import { createHash } from 'node:crypto';
import { lstatSync, mkdirSync, readFileSync, rmSync, unlinkSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../protocol/json.ts';
import { errorMessage } from '../../protocol/text.ts';
import { lockFile } from '../system/flock.ts';
import { flushToDisk, replaceFile } from '../system/replace-file.ts';
import { installedEntryAt, move } from './files.ts';

const JOURNAL_BYTES = 1024;

const journalSchema = z.object({
  hadDestination: z.boolean(),
  attempt: z
    .string()
    .regex(/^attempt-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/)
    .optional(),
});

/**
 * The locked directory beside a destination in which its replacement is staged. While the journal exists, the old
 * tree can be restored; without one, everything here but the lock is garbage.
 */
export class Workspace implements Disposable {
  readonly #destination: string;
  readonly #path: string;
  readonly #journal: string;
  readonly #lock: Disposable;
  readonly #attempt = `attempt-${crypto.randomUUID()}`;

  constructor(destination: string) {
    const name = `.simplex-install-${createHash('sha256').update(destination).digest('hex').slice(0, 16)}`;
    const path = join(dirname(destination), name);
    mkdirSync(dirname(destination), { recursive: true });
    if (!installedEntryAt(path)) mkdirSync(path, { mode: 0o700, recursive: true });
    const found = lstatSync(path);
    if (!found.isDirectory() || found.uid !== process.getuid?.() || found.mode & 0o022) {
      throw new Error(`${path} must be a directory that you own and only you can write to`);
    }
    this.#destination = destination;
    this.#path = path;
    this.#journal = join(path, 'transaction.json');
    this.#lock = lockFile(join(path, 'lock'), `another installer is working on ${destination}`);
  }

  [Symbol.dispose](): void {
    this.#lock[Symbol.dispose]();
  }

  /** Makes this attempt's own directory. */
  stage(): string {
    const directory = join(this.#path, this.#attempt);
    mkdirSync(directory, { mode: 0o700 });
    return directory;
  }

  /** Swaps `tree` in, or leaves the old tree in place. Synchronous, so that no signal handler runs in between. */
  publish(tree: string): void {
    const { prepared, previous } = this.#places(this.#attempt);
    const hadDestination = installedEntryAt(this.#destination) !== undefined;
    try {
      move(tree, prepared);
      replaceFile(this.#journal, JSON.stringify({ hadDestination, attempt: this.#attempt }), {
        like: { mode: 0o600 },
        synced: true,
      });
      if (hadDestination) move(this.#destination, previous);
      move(prepared, this.#destination);
      unlinkSync(this.#journal);
    } catch (error) {
      try {
        this.rollBack();
      } catch (second) {
        throw new Error(
          `${errorMessage(error)}; undoing it failed too: ${errorMessage(second)}. ` +
            `The old files are kept in ${this.#path}, and the next run restores them`,
        );
      }
      throw error;
    }
  }

  /** Undoes an unfinished publication, and tells whether there was one. Safe to repeat after being cut short. */
  rollBack(): boolean {
    const found = installedEntryAt(this.#journal);
    if (!found) return false;
    const text = found.isFile() && found.size <= JOURNAL_BYTES ? readFileSync(this.#journal, 'utf8') : '';
    const { data: journal } = journalSchema.safeParse(parseJson(text));
    if (!journal) throw new Error(`${this.#journal} is malformed; restore any "previous" tree near it, then delete it`);

    const { prepared, previous } = this.#places(journal.attempt ?? '');
    if (installedEntryAt(previous)) {
      rmSync(this.#destination, { recursive: true, force: true });
      move(previous, this.#destination);
    } else if (!journal.hadDestination && !installedEntryAt(prepared)) {
      rmSync(this.#destination, { recursive: true, force: true });
      flushToDisk(dirname(this.#destination));
    } else if (journal.hadDestination && !installedEntryAt(this.#destination)) {
      throw new Error(`${this.#destination} and its backup are both missing; delete ${this.#journal} to start afresh`);
    }
    unlinkSync(this.#journal);
    return true;
  }

  /** Removes garbage, unless a journal may still need it. Never throws. */
  async sweep(warn: (message: string) => void): Promise<void> {
    const complain = (error: unknown): void => warn(`cannot clean up ${this.#path}: ${errorMessage(error)}`);
    try {
      if (installedEntryAt(this.#journal)) return;
      // The journal's removal must be on disk before the backup that it points to goes.
      flushToDisk(this.#path);
      for (const name of await readdir(this.#path)) {
        if (name !== 'lock') await rm(join(this.#path, name), { recursive: true, force: true }).catch(complain);
      }
    } catch (error) {
      complain(error);
    }
  }

  #places(attempt: string): { prepared: string; previous: string } {
    return { prepared: join(this.#path, attempt, 'prepared'), previous: join(this.#path, attempt, 'previous') };
  }
}
