import { HubError } from '../../../system/errors.ts';
import { findProcess } from '../../../system/find-process.ts';
import { processStartTime } from '../../../system/process-identity.ts';

const WAIT_MS = 60_000;
const POLL_MS = 20;

/**
 * Waits for the processes that have `variable`, as `NAME=value`. Git goes on when whoever started it is killed, and
 * would change files behind the back of the one who repairs them. They are met oldest first, until one `isOwn`.
 */
export async function outwaitStrays(variable: string, isOwn = (_startTime: string) => false): Promise<void> {
  const deadline = Date.now() + WAIT_MS;
  for (;;) {
    const stray = findProcess({ variable, words: [variable] });
    if (!stray || isOwn(stray.pidStartTime)) return;
    for (; processStartTime(stray.pid) === stray.pidStartTime; await Bun.sleep(POLL_MS)) {
      if (Date.now() < deadline) continue;
      throw new HubError('unavailable', `an earlier git is still at work, as process ${stray.pid}; try again later`);
    }
  }
}
