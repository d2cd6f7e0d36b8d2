import type { AskedCall } from '../../../protocol/approvals.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { SessionState } from '../sessions/session.ts';

/** A worker dials again within 10 s, and then asks again within 2. */
const RETURN_MS = 30_000;

type Waiting = { asked: AskedCall; settled: Promise<void>; release(): void };

/** Whether that prompt's worker may still be there for the next hub. The hub's own questions have none. */
export function outlastsHub({ record }: SessionState, { workerId }: AskedCall): boolean {
  return workerId !== '' && isAlive(record.process);
}

/** Prompts that an earlier hub left open. One that its worker asks again keeps its id, and so its links and notifications. */
export class InheritedPrompts {
  readonly #waiting = new Map<string, Waiting>();

  /** `onLapse` gets each that is not asked again. */
  constructor(private readonly onLapse: (asked: AskedCall) => void) {}

  /** `deadlineAt` is when its worker gives up. */
  add(session: SessionState | undefined, asked: AskedCall, deadlineAt: number): void {
    if (!session || !outlastsHub(session, asked)) return void this.onLapse(asked);
    const lapse = (): void => {
      this.#waiting.get(asked.id)?.release();
      this.onLapse(asked);
    };
    const { promise: settled, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(lapse, Math.max(0, Math.min(RETURN_MS, deadlineAt - Date.now())));
    const unlisten = session.changed.listen(() => outlastsHub(session, asked) || lapse());
    const release = (): void => {
      this.#waiting.delete(asked.id);
      clearTimeout(timer);
      unlisten();
      resolve();
    };
    this.#waiting.set(asked.id, { asked, settled, release });
  }

  get ids(): string[] {
    return [...this.#waiting.keys()];
  }

  /** The id under which exactly this was asked before, if it was. */
  take(again: AskedCall): string | undefined {
    const essence = ({ sessionId, workerId, runId, call }: AskedCall): string =>
      JSON.stringify([sessionId, workerId, runId, call]);
    const found = this.#waiting.values().find(({ asked }) => essence(asked) === essence(again));
    found?.release();
    return found?.asked.id;
  }

  /** Resolves once that prompt is open again or has lapsed, and at once for any other id. */
  async settled(id: string): Promise<void> {
    await this.#waiting.get(id)?.settled;
  }

  /** They stay stored, for the next hub. */
  close(): void {
    for (const { release } of [...this.#waiting.values()]) release();
  }
}
