import { isOpen } from '../../protocol/requests.ts';
import type { ProcessView, Session } from '../../protocol/session.ts';
import { hasQuitAtStart } from '../hub/session-status.ts';
import type { Tone } from '../ui/NoticeBox.tsx';

export type Remedy =
  | ('logs' | 'change' | 'retry' | 'resume' | 'start-here' | 'restart' | 'restore')
  | ('key' | 'model' | 'address' | 'budget' | 'continue' | 'sign-in');
export type Obstacle = { tone: Tone; text: string; detail?: string; remedies: Remedy[] };

function whyEnded(process: ProcessView | null): string {
  if (process?.signal) return `The worker was ended by ${process.signal}.`;
  if (typeof process?.exitCode === 'number') return `The worker exited with code ${process.exitCode}.`;
  return `The worker failed: ${process?.error ?? 'it ended unasked'}.`;
}

/** What keeps a session's messages from running, or is otherwise worth a word above its composer. */
export function obstacleOf(session: Session): Obstacle | undefined {
  const { status, hold, startedElsewhere } = session;
  if (session.worker?.storageFailed) {
    const text = 'The worker cannot save its state. Free some disk space, then restart it.';
    return { tone: 'failed', text, remedies: startedElsewhere ? [] : ['logs', 'restart'] };
  }
  const detail = session.worker?.waitingForSpace;
  if (detail) {
    return {
      tone: 'failed',
      text: 'The agent waits for disk space, and goes on once there is some.',
      detail,
      remedies: [],
    };
  }
  if (session.waitingForWorker) {
    const { position, limit } = session.waitingForWorker;
    const place = position === 1 ? 'is next' : `is number ${position} in line`;
    const text = `This task waits for a free agent, and ${place}. The hub runs ${limit} at a time (limits.maxWorkers).`;
    return { tone: 'neutral', text, remedies: [] };
  }
  if (session.process?.pod && session.process.error && session.process.exitedAt === null) {
    const text = session.connected ? 'The hub has lost sight of the agent’s pod.' : 'The agent waits for the cluster.';
    return { tone: 'neutral', text, detail: session.process.error, remedies: [] };
  }
  if (hold?.reason === 'failed') {
    const text = 'The agent could not start. Your messages are kept.';
    const remedies: Remedy[] = session.process ? ['logs', 'change', 'retry'] : ['change', 'retry'];
    if (session.spec.acp && session.process) remedies.unshift('sign-in');
    return { tone: 'failed', text, detail: hold.message, remedies };
  }
  if (hold && session.requests.some(isOpen) && status !== 'stopping') {
    const text = 'The session was stopped, so its messages wait. Sending another also gets them going.';
    return { tone: 'neutral', text, remedies: session.connected ? [] : [startedElsewhere ? 'start-here' : 'resume'] };
  }
  if (status === 'disconnected' && startedElsewhere) {
    const text = 'This session waits for a worker that is started elsewhere. Messages run once it connects.';
    return { tone: 'neutral', text, remedies: ['start-here'] };
  }
  if (status === 'disconnected') {
    const text = 'The worker is running but not connected. It retries by itself, and messages wait for it.';
    return { tone: 'neutral', text, remedies: ['logs', 'restart'] };
  }
  if (status === 'failed') {
    const text = `${whyEnded(session.process)} The next message starts a new one.`;
    return { tone: 'failed', text, detail: session.process?.output ?? undefined, remedies: ['logs', 'change'] };
  }
  if (hasQuitAtStart(session)) {
    const text = `${whyEnded(session.process)} It had not connected, so its launch file may name the wrong program.`;
    const detail = session.process?.output || 'It printed nothing.';
    return { tone: 'failed', text, detail, remedies: ['logs', 'change', 'retry'] };
  }
  if (!session.archived) return undefined;
  return { tone: 'neutral', text: 'This session is archived. A message brings it back.', remedies: ['restore'] };
}
