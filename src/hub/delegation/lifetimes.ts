import { clipBytes, errorMessage } from '../../../protocol/text.ts';
import type { Supervisor } from '../launch/supervisor.ts';
import type { Links } from '../link/links.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Cascade } from './cascade.ts';
import { type Child, type Children, isChild, isEnding } from './children.ts';

const MAX_ERROR_BYTES = 1024;

export type LifetimeOptions = {
  children: Children;
  cascade: Cascade;
  supervisor: Supervisor;
  links: Links;
  start(child: Child): Promise<void>;
  startupTimeoutMs: number;
  closed: AbortSignal;
};

function whyEnded({ record: { process } }: Child): string {
  const how = process?.error ?? 'the worker exited';
  return clipBytes(process?.output ? `${how}: ${process.output.slice(-MAX_ERROR_BYTES / 2)}` : how, MAX_ERROR_BYTES);
}

/** Starts children, and ends them when their own process or their parent's does. A lost socket ends nothing. */
export class Lifetimes {
  constructor(private readonly options: LifetimeOptions) {}

  /** Takes over the families of an earlier hub, and begins to watch. Call it once the supervisor has adopted. */
  resume(): void {
    const { children, cascade, supervisor, links } = this.options;
    supervisor.on('ended', (session) => this.#ended(session));
    links.on('replaced', (session) => void cascade.endChildren(session));
    links.on('event', (session, { name }) => {
      const isStarting = isChild(session) && session.record.parent.lifecycle === 'starting';
      if (isStarting && (name === 'ready' || name === 'status')) children.update(session, { lifecycle: 'ready' });
    });
    for (const child of children.all()) this.#adopt(child);
  }

  launch(child: Child): void {
    void this.#awaitReady(child);
    this.options.start(child).catch((error: unknown) => this.options.cascade.fail(child, errorMessage(error)));
  }

  #adopt(child: Child): void {
    const { children, cascade, supervisor } = this.options;
    const { parent: link, process } = child.record;
    const parent = children.parentOf(child);
    const isOwned =
      parent?.record.process?.state === 'running' &&
      parent.record.lifecycleId === link.lifecycleId &&
      parent.progress.workerId === link.workerId;
    if (link.lifecycle === 'cleanup-pending') cascade.scheduleRetry(child);
    else if (isEnding(child) || !isOwned) void cascade.end(child);
    else if (process === null) this.launch(child);
    else if (!isAlive(process)) cascade.fail(child, whyEnded(child));
    else {
      if (child.record.process?.state === 'starting') supervisor.update(child, { state: 'running' });
      if (link.lifecycle !== 'ready') void this.#awaitReady(child);
    }
  }

  #ended(session: SessionState): void {
    const { cascade } = this.options;
    if (!isChild(session)) void cascade.endChildren(session);
    else if (session.record.parent.lifecycle === 'cleanup-pending') void cascade.end(session);
    else cascade.fail(session, whyEnded(session));
  }

  async #awaitReady(child: Child): Promise<void> {
    const { cascade, startupTimeoutMs: timeoutMs, closed } = this.options;
    const isPast = (): boolean => isEnding(child) || child.record.parent.lifecycle === 'ready';
    if ((await child.changed.until(isPast, { timeoutMs, signal: closed })) || closed.aborted) return;
    cascade.fail(child, `it did not report ready within ${timeoutMs} ms`);
  }
}
