import { appendFileSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../../protocol/json.ts';
import { replacePrivateFile } from '../../system/replace-file.ts';
import { holdPath } from '../sandbox/policy/held-open.ts';

const MAX_FILES = 10_000;
const STAGED_NAME = /^\.simplex-[\da-f-]{36}\.tmp$/;
/** A line of each, in the folder of the worker's state. The number is the format's. */
const SEEN_FILE = 'seen-files.1.jsonl';
const GLANCE_FILE = 'first-glance.1';
const STAGED_FILE = 'staged-edit.1';

const seenSchema = z.tuple([z.string(), z.string()]);
const hashOf = (content: Buffer): string => Bun.hash(content).toString(36);

/** A full disk must not fail a read, or a write to another disk. */
function attempt<Value>(action: () => Value): Value | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** What the file tools must remember when the worker has slept or was killed. */
export class FileLedger {
  readonly #folder: string | null;
  #seen: Map<string, string> | undefined;
  #lines = 0;
  /** When the model could first have seen a file by other means than the file tools; 0 until then. */
  #firstGlanceAt: number;

  /** Removes the half-written copy that a killed worker left. Without a `folder`, nothing outlasts this worker. */
  constructor(folder: string | null) {
    this.#folder = folder;
    this.#firstGlanceAt = Number(this.#read(GLANCE_FILE)) || 0;
    const staged = this.#read(STAGED_FILE);
    if (!folder || !STAGED_NAME.test(basename(staged))) return;
    attempt(() => {
      using parent = holdPath(dirname(staged));
      rmSync(`${parent.path}/${basename(staged)}`, { force: true });
    });
    attempt(() => rmSync(join(folder, STAGED_FILE)));
  }

  /** The model now knows the file as having this content. */
  saw(real: string, content: Buffer): void {
    const [seen, hash] = [this.#loaded(), hashOf(content)];
    if (seen.get(real) === hash) return;
    seen.delete(real);
    seen.set(real, hash);
    if (seen.size > MAX_FILES) seen.delete(seen.keys().next().value ?? '');
    const isCrowded = ++this.#lines > 2 * MAX_FILES;
    if (isCrowded) this.#lines = seen.size;
    const text = (isCrowded ? [...seen] : [[real, hash]]).map((entry) => `\n${JSON.stringify(entry)}`).join('');
    this.#write(SEEN_FILE, (path) =>
      isCrowded ? replacePrivateFile(path, text) : appendFileSync(path, text, { mode: 0o600 }),
    );
  }

  /** A command, a search or a server may show the model any file, and nobody knows which. */
  mayGlance(): void {
    if (this.#firstGlanceAt > 0) return;
    this.#firstGlanceAt = Date.now();
    this.#write(GLANCE_FILE, (path) => writeFileSync(path, `${this.#firstGlanceAt}`, { mode: 0o600 }));
  }

  /** Whether the file has changed since the model last read or wrote it, or since it may have seen it otherwise. */
  isStale(real: string, content: Buffer): boolean {
    const hash = this.#loaded().get(real);
    if (hash !== undefined) return hash !== hashOf(content);
    return this.#firstGlanceAt > 0 && content.length > 0 && statSync(real).ctimeMs > this.#firstGlanceAt + 1;
  }

  /** A name for a temporary file in that folder, on record until the result is disposed of. */
  stageIn(real: string): Disposable & { name: string } {
    const name = `.simplex-${crypto.randomUUID()}.tmp`;
    this.#write(STAGED_FILE, (path) => writeFileSync(path, join(real, name), { mode: 0o600 }));
    return { name, [Symbol.dispose]: () => this.#write(STAGED_FILE, rmSync) };
  }

  #loaded(): Map<string, string> {
    if (this.#seen) return this.#seen;
    const lines = this.#read(SEEN_FILE).split('\n');
    const entries = lines
      .map((line) => seenSchema.safeParse(parseJson(line)).data)
      .filter((entry) => entry !== undefined);
    this.#lines = lines.length;
    this.#seen = new Map(entries);
    return this.#seen;
  }

  #read(name: string): string {
    const folder = this.#folder;
    return (folder && attempt(() => readFileSync(join(folder, name), 'utf8'))) ?? '';
  }

  #write(name: string, write: (path: string) => void): void {
    const folder = this.#folder;
    if (!folder) return;
    attempt(() => {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      write(join(folder, name));
    });
  }
}
