import { closeSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { asObject, parseJson } from '../../../protocol/json.ts';
import { clipBytes, errorMessage } from '../../../protocol/text.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { processStartTime } from '../../system/process-identity.ts';
import type { GitWatch } from './guard/git-watch.ts';
import { type GuardBaseline, type SweepOutcome, sweepGuarded } from './guard/sweep.ts';
import type { HolderNews } from './holder.ts';
import { killSandbox, type SandboxInit, sandboxLife } from './init.ts';
import { placesToHide } from './mounts.ts';
import { type GateOptions, NetworkGate } from './network/gate.ts';
import type { SandboxNews } from './news.ts';
import { readSmallFile } from './policy/git-config.ts';
import { entryAt } from './policy/paths.ts';
import type { ConfinementPolicy } from './policy/policy.ts';
import type { WorkspaceSurveyor } from './policy/survey.ts';
import { pauseSandbox, restMark } from './stillness.ts';

const MAX_NOTES = 20;
const MAX_NOTE_BYTES = 4000;
/** For a sandbox's first process, which follows the last of the others by a moment. */
const EXIT_WAIT_MS = 500;

export type ConfinementOptions = {
  baseline: GuardBaseline;
  /** The hidden places that its mounts cover, and the paths that rules made read-only. */
  covered: { hidden: Map<string, string>; unwritable: string[] };
  network: Omit<GateOptions, 'onRefusal'>;
  surveyor: WorkspaceSurveyor;
  git: GitWatch;
  news: SandboxNews;
  /** The `restMark` of all the session's confined commands together. */
  restMarkOfAll(): string | null;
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
  /** Set while the sandbox is ending it. */
  ending: Promise<void> | undefined;
  readonly #id = crypto.randomUUID();
  readonly #options: ConfinementOptions;
  readonly #notes = new Set<string>();
  readonly #startedAt = Date.now();
  /** From just before the last sweep, if that found nothing. */
  #restMark: string | null = null;
  /** Whether the command itself has exited since the last sweep. What it started may live on. */
  #hasExited = false;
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

  get restMark(): string | null {
    return this.#init ? restMark(this.#init) : null;
  }

  /** Why git may have failed in it, if it ran git. */
  gitAdvice(printed: string): string[] {
    const { git, network } = this.#options;
    return /\bgit\b/.test(network.command) || /\bgit\b|^fatal: /m.test(printed) ? git.advice : [];
  }

  /** What the sandbox lately ended, which may be the server that this command cannot reach. */
  get lostServer(): string | undefined {
    return this.#options.news.lastEnding;
  }

  /** Returns how to let it go on. */
  async pause(): Promise<() => void> {
    await this.#started;
    return this.#init && sandboxLife(this.#init) === 'running' ? pauseSandbox(this.#init) : () => {};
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
      const { exposed } = this.#sweep(wasAlive);
      const [made] = exposed;
      const [hidden] = policy ? this.#uncovered(policy) : [];
      if (wasAlive && made) void this.end(`${made} was made or replaced outside it, and cannot be guarded from it`);
      else if (wasAlive && hidden) void this.end(hidden);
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
    this.#hasExited = true;
    this.inspect();
  }

  /** Without `why`, nobody is told. */
  end(why?: string): Promise<void> {
    this.ending ??= this.#kill(why).finally(() => (this.ending = undefined));
    return this.ending;
  }

  async #kill(why: string | undefined): Promise<void> {
    await this.#started;
    if (why && sandboxLife(this.#init) !== 'over') {
      this.#note(`The sandbox ended this process, because ${why}. Start it again.`);
      this.#options.news.ended(this.#options.network.command, why);
    }
    await killSandbox(this.#init);
    if (sandboxLife(this.#init) === 'over') this.inspect();
  }

  #sweep(isAlive: boolean): SweepOutcome {
    const { baseline, surveyor, git, news, restMarkOfAll } = this.#options;
    const earlier = this.#restMark;
    const mark = isAlive ? restMarkOfAll() : null;
    this.#restMark = null;
    const outcome = sweepGuarded(baseline, surveyor, () => earlier !== null && earlier === restMarkOfAll());
    const { deeds, exposed, trees } = outcome;
    if (deeds.length === 0) this.#restMark = mark;
    if (exposed.length > 0) this.#tellHolder();
    for (const { note } of deeds) this.#note(note);
    news.swept(deeds);
    // In the middle of a checkout the index and the files may differ for a moment, so not at every sweep.
    const isDue = !isAlive || this.#hasExited;
    for (const advice of isDue ? git.check(trees) : []) {
      this.#note(advice);
      news.leftStale(advice);
    }
    this.#hasExited = false;
    return outcome;
  }

  /** Each as a reason to end it. */
  #uncovered(policy: ConfinementPolicy): string[] {
    const { hidden, unwritable } = this.#options.covered;
    const seen = [...placesToHide(policy)]
      .filter(([path, identity]) => hidden.get(path) !== identity)
      .map(([path]) => path)
      .filter((path) => !isEverydayFile(path) && !this.#isOldSettingsFile(path, policy));
    const writable = policy.ruledUnwritable.filter((path) => !unwritable.includes(path));
    return [
      ...seen.map((path) => `it could read ${path}, which is now hidden: ${policy.readRefusal(path)}`),
      ...writable.map((path) => `it could write ${path}, which a rule now denies`),
    ];
  }

  /** Another hub has started with a file that this command cannot write, and whose text it could read all along. */
  #isOldSettingsFile(path: string, policy: ConfinementPolicy): boolean {
    const isHubs = policy.hidden.every((place) => place.path !== path || place.kind === 'hub');
    const isWritable = policy.writable.some((root) => liesWithin(root, path));
    const stats = entryAt(path);
    return isHubs && !isWritable && stats?.isFile() === true && stats.ctimeMs < this.#startedAt;
  }

  #note(note: string): void {
    if (this.#notes.size < MAX_NOTES) this.#notes.add(clipBytes(note, MAX_NOTE_BYTES));
  }

  #tellHolder(): void {
    if (this.isOver) return;
    this.#options.tellHolder({ id: this.#id, watch: { baseline: this.#options.baseline, init: this.#init ?? null } });
  }
}
