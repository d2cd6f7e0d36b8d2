/**
 * The journal's files. Each holds commits of one worker process, one to a line, and is named
 * `<ordinal>.<worker id>.<first sequence>.v<version>.jsonl`. No process appends to another's file.
 */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../../protocol/json.ts';
import { systemCode } from '../../system/errors.ts';
import type { Commit } from '../wire/backlog.ts';
import type { Numbered, StreamPosition } from '../wire/events.ts';
import { syncFolder } from './disk.ts';

const VERSION = 1;
const FILE_NAME = /^(\d+)\.([\w-]+)\.(\d+)\.v1\.jsonl$/;
const FILE_VERSION = /\.v(\d+)\.\w+$/;
/** A file is read whole, so this bounds the memory of a replay. */
const FILE_BYTES = 1024 * 1024;

const lineSchema = z.object({
  /** That of its first event. */
  sequence: z.int(),
  /** How many changes this process had written before. */
  changed: z.int(),
  changes: z.array(z.unknown()),
  events: z.array(
    z.object({ event: z.string(), ids: z.object({ request_id: z.string(), run_id: z.string() }), data: z.unknown() }),
  ),
});
type Line = z.infer<typeof lineSchema>;

/** What a snapshot holds: this worker's first `changed` changes, which are all in files before `file`. */
export const journalMarkSchema = z.object({ worker_id: z.string(), file: z.int(), changed: z.int() });
export type JournalMark = z.infer<typeof journalMarkSchema>;

type JournalFile = {
  path: string;
  ordinal: number;
  workerId: string;
  firstSequence: number;
  bytes: number;
  /** The hub needs none of its events any more. */
  delivered: boolean;
  /** It holds changes that the snapshot lacks. */
  unsaved: boolean;
};

function listFiles(directory: string): JournalFile[] {
  const names = fs.existsSync(directory) ? fs.readdirSync(directory) : [];
  const files = names.flatMap((name) => {
    const path = join(directory, name);
    const version = Number(FILE_VERSION.exec(name)?.[1]);
    if (version > VERSION) {
      throw new Error(
        `${path} has version ${version}, and this simplex-hub reads up to ${VERSION}. ` +
          'It is left untouched: use the worker that wrote it',
      );
    }
    const [, ordinal, workerId, first] = FILE_NAME.exec(name) ?? [];
    if (!workerId) return [];
    const place = { path, ordinal: Number(ordinal), workerId, firstSequence: Number(first) };
    return [{ ...place, bytes: fs.statSync(path).size, delivered: false, unsaved: false }];
  });
  return files.sort((a, b) => a.ordinal - b.ordinal);
}

/** `null` stands for a damaged line. A last one without its end was torn by a kill, and never counted as written. */
function readLines({ path }: JournalFile): (Line | null)[] {
  try {
    const lines = fs.readFileSync(path, 'utf8').split('\n').slice(0, -1);
    return lines.map((line) => lineSchema.safeParse(parseJson(line)).data ?? null);
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return [];
    throw error;
  }
}

function eventsOf(file: JournalFile): Numbered[] {
  return readLines(file).flatMap((line) =>
    (line?.events ?? []).map(({ event, ids, data }, index) => ({
      event,
      ids,
      json: JSON.stringify(data),
      worker_id: file.workerId,
      sequence: (line?.sequence ?? 0) + index,
    })),
  );
}

export class Journal {
  readonly directory: string;
  readonly #workerId: string;
  readonly #files: JournalFile[];
  #open: { file: JournalFile; descriptor: number; listed: boolean } | null = null;
  #nextOrdinal: number;
  #lastSequence = 0;
  #changed = 0;

  /** Throws, changing nothing, when a newer version wrote it. */
  constructor(directory: string, workerId: string) {
    this.directory = directory;
    this.#workerId = workerId;
    this.#files = listFiles(directory);
    this.#nextOrdinal = (this.#files.at(-1)?.ordinal ?? 0) + 1;
  }

  get holdsPredecessors(): boolean {
    return this.#files.some(({ workerId }) => workerId !== this.#workerId);
  }

  get holdsUnsavedChanges(): boolean {
    return this.#files.some(({ unsaved }) => unsaved);
  }

  /** The changes that a snapshot with this mark lacks, in order. Throws when a damaged line hides one of them. */
  *changesAfter(mark: JournalMark): Generator<{ change: unknown; where: string }> {
    let expected = mark.changed;
    let damaged: string | undefined;
    for (const file of this.#files) {
      if (file.workerId !== mark.worker_id || file.ordinal < mark.file) continue;
      for (const [index, line] of readLines(file).entries()) {
        const where = `${file.path}:${index + 1}`;
        if (line === null) damaged ??= where;
        else if (line.changed === expected) {
          expected += line.changes.length;
          file.unsaved ||= line.changes.length > 0;
          for (const change of line.changes) yield { change, where };
        } else if (damaged) throw damagedJournal(damaged);
        // Someone has put an older snapshot back, and these changes do not follow from it.
        else return;
      }
    }
  }

  /** Every event of every worker. */
  *events(): Generator<Numbered> {
    for (const file of this.#files) yield* eventsOf(file);
  }

  /** The next events after `position`, from one file. They start at the oldest if its worker is not in the journal. */
  eventsAfter(position: StreamPosition): Numbered[] {
    const isLater = ({ worker_id, sequence }: Numbered): boolean =>
      worker_id !== position.worker_id || sequence > position.sequence;
    for (const file of this.#files.slice(this.#indexAfter(position))) {
      const events = eventsOf(file).filter(isLater);
      if (events.length > 0) return events;
    }
    return [];
  }

  /** A commit that changes the conversation is synced. When this throws, nothing of the commit is in the file. */
  append({ changes, events }: Commit, sequence: number): void {
    const written = events.map(
      ({ event, ids, json }) => `{"event":"${event}","ids":${JSON.stringify(ids)},"data":${json}}`,
    );
    const line = Buffer.from(
      `{"sequence":${sequence},"changed":${this.#changed},"changes":[${changes.join()}],"events":[${written.join()}]}\n`,
    );
    if (this.#open && this.#open.file.bytes >= FILE_BYTES) this.#closeFile();
    this.#open ??= this.#createFile(sequence);
    const { file, descriptor } = this.#open;
    try {
      for (let done = 0; done < line.length; ) {
        done += fs.writeSync(descriptor, line, done, line.length - done, file.bytes + done);
      }
      if (changes.length > 0) this.#sync();
    } catch (error) {
      fs.ftruncateSync(descriptor, file.bytes);
      throw error;
    }
    file.bytes += line.length;
    file.delivered = false;
    file.unsaved ||= changes.length > 0;
    this.#changed += changes.length;
    this.#lastSequence = sequence + events.length - 1;
  }

  /** Has `save` write a snapshot of every change so far, after which no file is needed for its changes. */
  checkpoint(save: (mark: JournalMark) => void): void {
    this.#closeFile();
    save({ worker_id: this.#workerId, file: this.#nextOrdinal, changed: this.#changed });
    for (const file of this.#files) file.unsaved = false;
    this.#trim();
  }

  /** Gives up the events up to `position`, except for about the last `keptBytes` of them. */
  release(position: StreamPosition, keptBytes = 0): void {
    let kept = 0;
    for (const file of this.#files.slice(0, this.#indexAfter(position)).reverse()) {
      kept += file.bytes;
      file.delivered ||= kept >= keptBytes;
    }
    this.#trim();
  }

  /** The index of the first file that may hold an event after `position`. */
  #indexAfter({ worker_id, sequence }: StreamPosition): number {
    const isOwn = worker_id === this.#workerId;
    if (isOwn && sequence >= this.#lastSequence) return this.#files.length;
    const holder = this.#files.findLastIndex(
      (file) => file.workerId === worker_id && file.firstSequence <= sequence + 1,
    );
    if (holder >= 0) return holder;
    const first = this.#files.findIndex((file) => file.workerId === worker_id);
    if (first >= 0) return first;
    return isOwn ? this.#files.length : 0;
  }

  /** Only from the front: a worker that is missing from the journal must be older than all that is in it. */
  #trim(): void {
    for (let [file] = this.#files; file?.delivered && !file.unsaved; [file] = this.#files) {
      if (file === this.#open?.file) this.#closeFile();
      fs.rmSync(file.path, { force: true });
      this.#files.shift();
    }
  }

  #createFile(firstSequence: number): { file: JournalFile; descriptor: number; listed: boolean } {
    const ordinal = this.#nextOrdinal;
    const name = `${String(ordinal).padStart(8, '0')}.${this.#workerId}.${firstSequence}.v${VERSION}.jsonl`;
    const path = join(this.directory, name);
    fs.mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    const descriptor = fs.openSync(path, 'wx', 0o600);
    const file = { path, ordinal, workerId: this.#workerId, firstSequence, bytes: 0, delivered: false, unsaved: false };
    this.#nextOrdinal += 1;
    this.#files.push(file);
    return { file, descriptor, listed: false };
  }

  #sync(): void {
    if (!this.#open) return;
    fs.fdatasyncSync(this.#open.descriptor);
    if (!this.#open.listed) syncFolder(this.directory);
    this.#open.listed = true;
  }

  #closeFile(): void {
    if (this.#open) fs.closeSync(this.#open.descriptor);
    this.#open = null;
  }
}

export function damagedJournal(where: string): Error {
  return new Error(
    `${where} is damaged. It is left untouched: move that file away to go on from the conversation as it was before it`,
  );
}
