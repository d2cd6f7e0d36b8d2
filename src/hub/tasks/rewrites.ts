import { join } from 'node:path';
import type { RestoreResult } from '../../../protocol/changes.ts';
import { type InputPart, textPart } from '../../../protocol/content.ts';
import { textOfMessage } from '../../../protocol/message-text.ts';
import { HubError } from '../../system/errors.ts';
import { GuardedFolder } from '../../system/guarded-folder.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import type { CheckpointRecord } from '../checkouts/history.ts';
import type { Restorer } from '../checkouts/restorer.ts';
import { MAX_CONFIG_BYTES } from '../config/problems.ts';
import { LAUNCH_FILE, SOURCE_FILE, WORKER_FILE, writeSaved } from '../config/saved-files.ts';
import type { Queue } from '../runs/queue.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import { takeCheckpoint } from './fork-files.ts';
import { contentOf, entryAt, type SaidSources, wordsIn } from './said.ts';
import type { StartedTask, Starter } from './starter.ts';

/** Under what a session can be told with one message. */
const MAX_RECAP_LENGTH = 15_000;
const MAX_RECAP_PART_LENGTH = 4000;

export type RewritesOptions = SaidSources & {
  sessions: Sessions;
  checkouts: Checkouts;
  restorer: Restorer;
  queue: Queue;
  starter: Starter;
};

/** `message` is the request id of an earlier message, and `text` takes the place of its words. */
export type Rewrite = { message: string; text: string; requestId?: string };
export type Resend = Rewrite & { conversation: boolean; overwrite?: string[]; keep?: string[] };
export type ResendResult =
  { status: 'sent'; requestId: string; undo: string | null } | Extract<RestoreResult, { status: 'needs-consent' }>;

function clipped(text: string): string {
  return text.length > MAX_RECAP_PART_LENGTH ? `${text.slice(0, MAX_RECAP_PART_LENGTH).toWellFormed()} […]` : text;
}

/** Sends an earlier message again, in other words, from the checkpoint that was taken before it. */
export class Rewrites {
  constructor(private readonly options: RewritesOptions) {}

  /** In the same session, whose files go back first. */
  async resend(session: SessionState, resend: Resend): Promise<ResendResult> {
    const { requests, restorer, queue } = this.options;
    const { requestId, conversation, overwrite, keep } = resend;
    if (requestId && requests.find(session, requestId)) return { status: 'sent', requestId, undo: null };
    const content = this.#contentFor(session, resend);
    const checkpoint = this.#checkpointBefore(session, resend.message).id;
    const restored = await restorer.restore(session, { checkpoint, conversation, overwrite, keep });
    if (restored.status === 'needs-consent') return restored;
    const sent = queue.submit(session, { operation: 'message', content, requestId });
    return { status: 'sent', requestId: sent, undo: restored.undo };
  }

  /** In a new task with a checkout of its own. The session stays as it is, and may be in a run. */
  async fork(session: SessionState, rewrite: Rewrite): Promise<StartedTask> {
    const { checkouts, starter } = this.options;
    const { checkout, tracking, confirmMode, spec } = session.record;
    const content = this.#contentFor(session, rewrite);
    const checkpoint = this.#checkpointBefore(session, rewrite.message);
    const recap = this.#recap(session, checkpoint);
    const place = checkout
      ? { workspace: join(checkout.repository, checkout.folder), checkout: { base: checkout.base } }
      : { workspace: spec.workspace || tracking?.root, checkout: true };
    const { provider, model, baseUrl, acp } = spec;
    const first = spec.workerConfig
      ? { launchConfig: spec.launchConfig, workerConfig: spec.workerConfig }
      : { provider, model, baseUrl, acp };
    const task = { content, spec: { ...first, ...place }, confirmMode, requestId: rewrite.requestId };
    return starter.start(task, async (fork) => {
      this.#copySettings(session, fork);
      await checkouts.withTask(session, (source) =>
        checkouts.withTask(fork, async (own) => {
          await takeCheckpoint(own, source, source.history.get(checkpoint.id));
          const origin = `Forked from “${session.record.title ?? session.id}” at its checkpoint ${checkpoint.id}.`;
          own.say('fork', origin, { tone: 'info', ...(recap && { detail: recap }) });
          if (recap)
            own.tellAgent(`This task goes on from another, and has its files. What was said there:\n\n${recap}`);
        }),
      );
    });
  }

  /** The session's own files, which its operator may have edited. The hub fills in what differs at each start. */
  #copySettings(source: SessionState, fork: SessionState): void {
    const { workspace, checkout } = fork.record.spec;
    for (const name of [LAUNCH_FILE, WORKER_FILE, SOURCE_FILE]) {
      const text = new GuardedFolder(source.directory).read(`config/${name}`, MAX_CONFIG_BYTES);
      if (text !== null) writeSaved(fork.directory, name, text);
    }
    const { spec, modelOptions } = source.record;
    this.options.sessions.commit(fork, { spec: { ...spec, workspace, checkout }, modelOptions });
  }

  #contentFor(session: SessionState, { message, text }: Rewrite): InputPart[] {
    const request = this.options.requests.get(session, message);
    const { attachments } = textOfMessage(contentOf(this.options, session, request));
    return [textPart(text), ...attachments];
  }

  #checkpointsBeforeRuns(session: SessionState): CheckpointRecord[] {
    const all = this.options.checkouts.taskOf(session)?.history.all() ?? [];
    return all.filter(({ reason }) => reason === 'before-run');
  }

  #checkpointBefore(session: SessionState, message: string): CheckpointRecord {
    const found = this.#checkpointsBeforeRuns(session).findLast(({ requestId }) => requestId === message);
    if (found) return found;
    const why = session.record.tracking ? 'none was taken, or it is no longer kept' : 'it works in no git repository';
    throw new HubError('not_found', `session "${session.id}" has no checkpoint from before that message: ${why}`);
  }

  /** The messages and answers that led to a checkpoint, as many of the latest as fit. Undone ones are not among them. */
  #recap(session: SessionState, checkpoint: CheckpointRecord): string {
    const { requests, log } = this.options;
    let recap = '';
    let { afterRun } = checkpoint;
    for (const earlier of this.#checkpointsBeforeRuns(session).reverse()) {
      if (afterRun === null || earlier.runId !== afterRun) continue;
      afterRun = earlier.afterRun;
      const request = requests.find(session, earlier.requestId ?? '');
      if (!request) continue;
      const asked = textOfMessage(contentOf(this.options, session, request)).text;
      const answer = wordsIn(entryAt(log, session, request.answerCursor));
      const parts = [asked && `User: ${clipped(asked)}`, answer && `Agent: ${clipped(answer)}`, recap];
      const longer = parts.filter(Boolean).join('\n\n');
      if (longer.length > MAX_RECAP_LENGTH) return `[Earlier messages are left out.]\n\n${recap}`;
      recap = longer;
    }
    return recap;
  }
}
