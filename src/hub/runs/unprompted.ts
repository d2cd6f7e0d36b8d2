import { UNPROMPTED_PREFIX } from '../../../protocol/extensions.ts';
import { isOpen } from '../../../protocol/requests.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Links } from '../link/links.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { Queue } from './queue.ts';

/**
 * Makes the request that a worker names when its agent has taken up work by itself, which is then a run like any other.
 * A request that is already open takes that work along.
 */
export function followUnpromptedWork({
  links,
  sessions,
  queue,
}: {
  links: Links;
  sessions: Sessions;
  queue: Queue;
}): void {
  links.on('event', (session, event) => {
    if (event.name !== 'status' || !event.unprompted.startsWith(UNPROMPTED_PREFIX)) return;
    if (session.live.worker !== event.worker || session.record.hold || session.requests.some(isOpen)) return;
    queueMicrotask(() => {
      try {
        queue.submit(session, { operation: 'continue', requestId: event.unprompted });
      } catch (error) {
        const message = `The agent went on by itself, and waits for the next message: ${errorMessage(error)}`;
        sessions.append(session, { kind: 'notice', code: 'refused', message });
      }
    });
  });
}
