import { setTimeout } from 'node:timers/promises';
import type { Hold } from '../../../protocol/requests.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Space } from '../store/space.ts';

const POLL_MS = 1000;
/** As the system, SQLite, git and the checkpoints say it. Git often gives no cause for what it cannot write. */
const FULL_DISK = /no space left|ENOSPC|is (nearly )?full|out of diskspace|(unable to|couldn't) write/i;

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

  /** Why a start failed, in words that name a full disk even where the error's own do not. */
  explain(error: unknown): string {
    const message = errorMessage(error);
    const isHidden =
      error instanceof HubError && ['storage_error', 'start_failed'].includes(error.code) && !FULL_DISK.test(message);
    return isHidden && !this.space.hasRoomToWork ? `the disk is nearly full: ${message}` : message;
  }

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
