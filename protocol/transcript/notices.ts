/** The wording of everything in a transcript that is neither a message nor a tool call. */

import type { ConfirmMode } from '../content.ts';
import type { EntryOf } from '../entries.ts';
import type { EventNamed } from '../events.ts';
import type { Sequence } from '../extensions.ts';
import { isTooDeep } from '../json.ts';
import type { Actor } from '../scopes.ts';
import type { Notice } from './rows.ts';

export function plural(count: Sequence, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${Number(count) === 1 ? '' : 's'}`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Any value as text: a string as it is, the rest as indented JSON. */
export function showValue(value: unknown): string {
  if (typeof value === 'string') return value;
  return isTooDeep(value) ? '(nested too deeply to show)' : (JSON.stringify(value, null, 2) ?? '');
}

export const CANCEL_REQUESTED: Notice = { code: 'cancel', tone: 'plain', title: 'Cancel requested' };

const MODES: Record<ConfirmMode, string> = {
  ask: 'Risky calls now wait for confirmation',
  auto: 'Calls that can run confined now do so without asking',
  approve: 'Risky calls are now approved without asking',
  deny: 'Risky calls are now denied without asking',
};

export function attributed(notice: Notice, actor: Actor | undefined): Notice {
  return actor ? { ...notice, title: `${notice.title} (by ${actor.name})` } : notice;
}

export function modeNotice(mode: ConfirmMode): Notice {
  return { code: 'mode', tone: 'plain', title: MODES[mode] };
}

export function linkLost(reason: string | undefined): Notice {
  return { code: 'link-lost', tone: 'plain', title: 'Connection to the worker lost', ...(reason && { hint: reason }) };
}

export function linkRestored(afterMs: number): Notice {
  const title = `Connection to the worker lost, and restored after ${formatDuration(Math.max(0, afterMs))}`;
  return { code: 'link-restored', tone: 'plain', title };
}

export function gapNotice(missing: Sequence): Notice {
  return {
    code: 'gap',
    tone: 'warning',
    title: `${plural(missing, 'event')} never arrived`,
    hint: 'Answers are restored from the worker’s history where it has them. Tool calls may be missing here.',
  };
}

export function omittedNotice(count: number, noun: string): Notice {
  return { code: 'omitted', tone: 'plain', title: `The worker left ${plural(count, noun)} out of its report` };
}

/** `null` unless a worker ended unasked. */
export function processNotice(entry: EntryOf<'process'>): Notice | null {
  if (entry.automatic) return null;
  const code = 'process';
  const detail = [entry.error, entry.output].filter(Boolean).join('\n\n');
  switch (entry.state) {
    case 'starting':
    case 'running':
    case 'stopping':
    case 'stopped':
      return null;
    case 'exited':
      return { code, tone: 'plain', title: 'Worker exited', detail };
    case 'failed': {
      const exit = typeof entry.exitCode === 'number' ? ` with exit code ${entry.exitCode}` : '';
      const title = entry.signal ? `Worker ended by ${entry.signal}` : `Worker failed${exit}`;
      return { code, tone: 'failed', title, detail, unfolded: Boolean(entry.output) };
    }
  }
}

export function retryNotice({ attempt, maxAttempts, delayMs, message }: EventNamed<'model_retry'>): Notice {
  const count = attempt && maxAttempts ? ` ${attempt} of ${maxAttempts}` : '';
  const title = `Model request failed; retry${count} after ${formatDuration(delayMs)}`;
  return { code: 'retry', tone: 'plain', title, detail: message };
}

const SANDBOX_TITLES = new Map([
  ['set_aside', 'The sandbox moved a guarded file out of the workspace'],
  ['ended', 'The sandbox ended a confined process'],
  ['stale_files', 'A guarded file no longer matches git’s index'],
]);

export function sandboxNotice({ kind, message }: EventNamed<'sandbox_notice'>): Notice {
  const title = SANDBOX_TITLES.get(kind) ?? 'The sandbox stepped in';
  return { code: 'sandbox', tone: 'warning', title, detail: message, unfolded: true };
}

export function modelNotice({ message }: EventNamed<'model_notice'>): Notice {
  return { code: 'model', tone: 'warning', title: message };
}

export function storageNotice(detail: string): Notice {
  return {
    code: 'storage',
    tone: 'failed',
    title: 'The worker could not save its state',
    hint: 'Work since its last save may be lost. Check the disk and the session’s folder, then restart the worker.',
    detail,
  };
}

export function blockedNotice(recovers: boolean): Notice {
  return {
    code: 'blocked',
    tone: 'warning',
    title: 'Tool calls were interrupted, and their effects are unknown',
    hint: recovers
      ? 'Check the workspace, then send a message or continue the run.'
      : 'This worker takes no more input. Check the workspace, then repair its snapshot or create a new session.',
  };
}

export function errorNotice(detail: string): Notice {
  return { code: 'error', tone: 'failed', title: 'The worker reported an error', detail };
}

export function rejectionNotice(hint: string): Notice {
  return { code: 'error', tone: 'warning', title: 'The worker refused an input', hint };
}

export function exportErrorNotice({ isArchiveCleanup, message }: EventNamed<'export_error'>): Notice {
  const title = isArchiveCleanup ? 'Old archives could not be removed' : 'The readable copy was not written';
  return { code: 'error', tone: 'plain', title, hint: 'The run is not affected.', detail: message };
}

export function unknownEventNotice(entry: EntryOf<'event'>): Notice {
  return {
    code: 'unknown-event',
    tone: 'plain',
    title: `Unknown event “${entry.event}”`,
    detail: showValue(entry.data),
  };
}

export function hubNotice({ message, tone, detail }: EntryOf<'notice'>): Notice {
  const notice: Notice = { code: 'log', tone: tone === 'info' ? 'plain' : 'warning', title: message };
  return detail ? { ...notice, detail, unfolded: tone !== 'info' } : notice;
}
