import type { LineComment } from '../../../protocol/changes.ts';
import { textPart } from '../../../protocol/content.ts';
import { fenced } from '../../../protocol/markdown.ts';
import type { RequestDelivery } from '../../../protocol/requests.ts';
import { HubError } from '../../system/errors.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import type { ChangeRange, Review } from '../checkouts/review.ts';
import type { Task } from '../checkouts/task.ts';
import type { Queue } from '../runs/queue.ts';
import type { SessionState } from '../sessions/session.ts';

const CONTEXT_LINES = 2;
const MAX_LINE_LENGTH = 500;

/** The range is that of the diff that the comments were made on. */
export type ReviewNotes = ChangeRange & { comments: LineComment[]; text?: string; delivery?: RequestDelivery };

/** `null` if the commit has no such file. */
async function linesOf({ store }: Task, commit: string, path: string): Promise<string[] | null> {
  const isPlain = !path.includes('\0') && path.split('/').every((part) => !['', '.', '..'].includes(part));
  const read = isPlain ? await store.git.run(['cat-file', 'blob', `${commit}:${path}`], { accept: [0, 128] }) : null;
  return read?.code === 0
    ? read.stdout
        .toString()
        .replace(/\r?\n$/, '')
        .split(/\r?\n/)
    : null;
}

function quote(lines: string[], line: number): string {
  const first = Math.max(1, line - CONTEXT_LINES);
  const quoted = lines.slice(first - 1, line + CONTEXT_LINES).map((text, index) => {
    const shown = text.length > MAX_LINE_LENGTH ? `${text.slice(0, MAX_LINE_LENGTH).toWellFormed()}…` : text;
    return `${first + index === line ? '>' : ' '} ${first + index} | ${shown}`;
  });
  return fenced(quoted.join('\n'));
}

/** Turns comments on a diff's lines into one message to the agent. */
export class Comments {
  constructor(private readonly options: { checkouts: Checkouts; review: Review; queue: Queue }) {}

  async send(session: SessionState, notes: ReviewNotes): Promise<{ requestId: string }> {
    const { checkouts, review, queue } = this.options;
    const { files, from, to } = await review.list(session, notes);
    const task = checkouts.taskOf(session);
    const base = task?.base;
    if (!task || !base) throw new HubError('not_found', `session "${session.id}" has no checkpoints yet`);
    const commitOf = (id: string): string => (id === 'base' ? base : task.history.get(id).commit);
    const commits = { old: commitOf(from), new: commitOf(to) };
    const parts = [notes.text?.trim() || 'Please address these comments on your changes.'];
    parts.push('Paths are from the root of the repository, and ">" marks the line that is meant.');
    for (const { path, line, side, text } of notes.comments) {
      const oldPath = side === 'old' ? files.find((file) => file.path === path)?.oldPath : null;
      const lines = await linesOf(task, commits[side], oldPath ?? path);
      if (!lines || line > lines.length) {
        throw new HubError('not_found', `${path} has no line ${line} on the ${side} side; move or remove that comment`);
      }
      parts.push(
        `${path}:${line}${side === 'old' ? ', as it was before your change' : ''}\n${quote(lines, line)}\n${text}`,
      );
    }
    const content = [textPart(parts.join('\n\n'))];
    return { requestId: queue.submit(session, { operation: 'message', content, delivery: notes.delivery }) };
  }
}
