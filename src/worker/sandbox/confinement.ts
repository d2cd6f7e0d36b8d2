import { closeSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { asObject, parseJson } from '../../../protocol/json.ts';
import { clipBytes, errorMessage } from '../../../protocol/text.ts';
import { processStartTime } from '../../system/process-identity.ts';
import { type GuardBaseline, sweepGuarded } from './guard/sweep.ts';
import type { HolderNews } from './holder.ts';
import { killSandbox, type SandboxInit, sandboxLife } from './init.ts';
import { placesToHide } from './mounts.ts';
import { type GateOptions, NetworkGate } from './network/gate.ts';
import { readSmallFile } from './policy/git-config.ts';
import type { ConfinementPolicy } from './policy/policy.ts';
import type { WorkspaceSurveyor } from './policy/survey.ts';

const MAX_NOTES = 20;
const MAX_NOTE_BYTES = 1000;
/** For a sandbox's first process, which follows the last of the others by a moment. */
const EXIT_WAIT_MS = 500;

export type ConfinementOptions = {
  baseline: GuardBaseline;
  /** The hidden places that its mounts cover, and the paths that rules made read-only. */
  covered: { hidden: Map<string, string>; unwritable: string[] };
  network: Omit<GateOptions, 'onRefusal'>;
  surveyor: WorkspaceSurveyor;
  tellHolder(news: HolderNews): void;
};

/** Shells and other agents replace these all day, which must not end a dev server each time. */
function isEverydayFile(path: string): boolean {
  if (path.endsWith('_history')) return true;
  const text = path.endsWith('/.claude.json') ? readSmallFile(path) : null;
  return text !== null && !/ApiKey"|"(env|headers)":\s*\{\s*"/.test(text);
}

/** One command's sandbox, from its start until the last process in it has ended. */
export class Confinement {
  readonly gate: NetworkGate;
  /** Disposed of when it is over. */
  readonly resources = new DisposableStack();
  readonly #id = crypto.randomUUID();
  readonly #options: ConfinementOptions;
  readonly #notes = new Set<string>();
  #started: Promise<void> = Promise.resolve();
  /** `undefined` until bubblewrap has reported, and `null` if it failed first. */
  #init: SandboxInit | null | undefined;

  constructor(options: ConfinementOptions) {
    this.#options = options;
    this.gate = new NetworkGate({ ...options.network, onRefusal: (note) => this.#note(note) });
    this.#tellHolder();
    this.resources.defer(() => {
      this.gate.close();
      options.tellHolder({ id: this.#id, watch: null });
    });
  }

  get isOver(): boolean {
    return this.resources.disposed;
  }

  /** Reads bubblewrap's report from a pipe, and closes that. */
  learnInitFrom(infoFd: number): void {
    const read = async (): Promise<void> => {
      const report = await new Response(Bun.file(infoFd).stream()).text().catch(() => '');
      closeSync(infoFd);
      const pid = asObject(parseJson(report))['child-pid'];
      this.#init = typeof pid === 'number' ? { pid, startTime: processStartTime(pid) } : null;
      this.#tellHolder();
    };
    // A full disk keeps the news from the holder, which then knows the baseline alone.
    this.#started = read().catch((error) => console.error(`Worker: ${errorMessage(error)}`));
  }

  /** What was refused or undone since the last time, for the model. */
  takeNotes(): string[] {
    const notes = [...this.#notes];
    this.#notes.clear();
    return notes;
  }

  /** Sweeps. With `policy`, it also ends a command whose mounts no longer cover what that hides. */
  inspect(policy?: ConfinementPolicy): void {
    if (this.isOver || this.#init === undefined) return;
    const wasAlive = sandboxLife(this.#init) !== 'over';
    try {
      const { notes, exposed } = sweepGuarded(this.#options.baseline, this.#options.surveyor);
      for (const note of notes) {
        this.#note(note);
        console.error(`Worker: ${JSON.stringify(note)}`);
      }
      const [path] = [...exposed, ...(policy ? this.#uncovered(policy) : [])];
      if (wasAlive && path) void this.end(`${path} was made or replaced outside it, and cannot be guarded from it`);
    } catch (error) {
      this.#note(`The workspace could not be checked: ${errorMessage(error)}.`);
      if (wasAlive) void this.end('the workspace could not be checked');
    }
    if (!wasAlive) this.resources.dispose();
  }

  /** After the command's own exit, and before its result. */
  async settle(): Promise<void> {
    await this.#started;
    const deadline = Date.now() + EXIT_WAIT_MS;
    while (Date.now() < deadline && sandboxLife(this.#init) === 'emptying') await delay(1);
    this.inspect();
  }

  async end(why: string): Promise<void> {
    await this.#started;
    if (sandboxLife(this.#init) !== 'over')
      this.#note(`The sandbox ended this process, because ${why}. Start it again.`);
    await killSandbox(this.#init);
    if (sandboxLife(this.#init) === 'over') this.inspect();
  }

  #uncovered(policy: ConfinementPolicy): string[] {
    const { hidden, unwritable } = this.#options.covered;
    const seen = [...placesToHide(policy)].filter(
      ([path, identity]) => hidden.get(path) !== identity && !isEverydayFile(path),
    );
    return [...seen.map(([path]) => path), ...policy.ruledUnwritable.filter((path) => !unwritable.includes(path))];
  }

  #note(note: string): void {
    if (this.#notes.size < MAX_NOTES) this.#notes.add(clipBytes(note, MAX_NOTE_BYTES));
  }

  #tellHolder(): void {
    if (this.isOver) return;
    this.#options.tellHolder({ id: this.#id, watch: { baseline: this.#options.baseline, init: this.#init ?? null } });
  }
}
