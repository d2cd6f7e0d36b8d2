import { setTimeout } from 'node:timers/promises';
import type { Hold } from '../../../protocol/requests.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Space } from '../store/space.ts';

const POLL_MS = 1000;
/** As the system, SQLite, git and the checkpoints say it. Git gives no cause for a file that it cannot write. */
const FULL_DISK = /no space left|ENOSPC|is (nearly )?full|out of diskspace|unable to write file/i;

export function isForRoom(hold: Hold | null): boolean {
  return hold?.reason === 'failed' && FULL_DISK.test(hold.message);
}

/** Lets a queue go on whose worker could not start on a full disk, once there is room. */
export class RoomWatch {
  readonly #watched = new WeakSet<SessionState>();

  constructor(
    private readonly sessions: Sessions,
    private readonly space: Space,
  ) {}

  async watch(session: SessionState): Promise<void> {
    const isWaiting = (): boolean => !session.deleted && isForRoom(session.record.hold);
    if (this.#watched.has(session) || !isWaiting()) return;
    this.#watched.add(session);
    do await setTimeout(POLL_MS, null, { ref: false });
    while (isWaiting() && !this.space.hasRoomToWork);
    this.#watched.delete(session);
    if (isWaiting()) this.sessions.update(session, { hold: null });
  }
}
