/** Puts what happened into words. Everything that an agent or a person wrote is made one bounded line of plain text. */
import { z } from 'zod';
import type { Approval } from '../../../protocol/approvals.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import { approvalHref, NOTICE_EVENTS } from '../../../protocol/notifications.ts';
import { sessionName } from '../../../protocol/session-name.ts';
import { clipBytes, revealHidden } from '../../../protocol/text.ts';
import { type ToolKind, toolNamed } from '../../../protocol/tools.ts';
import { ACCESS_WORDS, connectionOf } from '../../../protocol/transcript/confined.ts';
import { describeCall } from '../../../protocol/transcript/describe.ts';
import type { SessionState } from '../sessions/session.ts';

const MAX_TITLE_BYTES = 200;
const MAX_DETAIL_BYTES = 800;
/** What the narrowest notification shows uncut once its buttons are on view. */
const MAX_WHOLE_CALL_LENGTH = 100;

export const noticeSchema = z.object({
  event: z.enum([...NOTICE_EVENTS, 'test', 'answered']),
  at: z.number(),
  /** Never a subagent: what one asks belongs to its task. */
  session: z.object({ id: z.string(), title: z.string() }).nullable(),
  approval: z.object({ id: z.string(), isQuestion: z.boolean(), isWhole: z.boolean() }).nullable(),
  title: z.string(),
  /** Only the hub's own words. */
  summary: z.string(),
  /** The call, the question or the error, for those who asked to be sent that. */
  detail: z.string().nullable(),
  href: z.string(),
});
export type Notice = z.infer<typeof noticeSchema>;

const WISHES: Partial<Record<ToolKind, string>> = {
  command: 'run a command',
  input: 'send input to a process',
  read: 'read a file',
  edit: 'change a file',
  network: 'connect to a host',
};

function line(text: string, maxBytes: number): string {
  const whole = revealHidden(text.slice(0, maxBytes + 1).replace(/[\r\n\t]+/g, ' '));
  const clipped = clipBytes(whole, maxBytes);
  return clipped === whole ? whole : `${clipped}…`;
}

function about({ id, record }: SessionState): { id: string; title: string } {
  return { id, title: line(record.title ?? sessionName(id), MAX_TITLE_BYTES) };
}

/** Whether an argument besides the command leaves what runs, and where, as the command alone would have it. */
function addsNothing(name: string, value: unknown, { workspace }: Approval): boolean {
  if (name === 'environment') return Bun.deepEquals(value, []);
  if (name === 'inherit_environment') return value === true;
  if (['working_directory', 'workdir', 'cwd'].includes(name)) return value === '' || value === workspace;
  if (/^(expected_runtime_milliseconds|timeout(_ms)?)$/.test(name)) return typeof value === 'number';
  return ['description', 'full_access', 'auto_release'].includes(name);
}

/** The call in one short line from which nothing is left out; `null` if there is none. No edit has one. */
function wholeCall(approval: Approval): string | null {
  const { call, caution, access } = approval;
  if (caution) return null;
  const connection = connectionOf(call);
  if (connection) {
    const isPlain = !connection.privateAddress && connection.destination.length <= MAX_WHOLE_CALL_LENGTH;
    return isPlain ? `Connect to ${connection.destination}` : null;
  }
  const { command: given, ...others } = asObject(call.arguments);
  const command = asString(given);
  // A notification would draw other characters, and runs of spaces, as something that they are not.
  const isShowable = command.length <= MAX_WHOLE_CALL_LENGTH && /^[!-~]+( [!-~]+)*$/.test(command);
  const isAll = Object.entries(others).every(([name, value]) => addsNothing(name, value, approval));
  const isShellText = ['run_command', 'bash', 'execute'].includes(call.name);
  return isShellText && isShowable && isAll ? `Run ${ACCESS_WORDS[access]}: ${command}` : null;
}

export function approvalNotice(task: SessionState, approval: Approval): Notice {
  const { id, call, questions, family } = approval;
  const who = family.length > 0 ? 'A subagent' : 'The agent';
  const wish = WISHES[toolNamed(call.name)?.kind ?? 'other'] ?? 'use a tool';
  const whole = questions ? null : wholeCall(approval);
  const { action, target } = describeCall(call);
  const partial = questions ? questions.map(({ text }) => text).join(' ') : `${action} ${target}`.trim();
  const session = about(task);
  return {
    event: 'needs-you',
    at: approval.receivedAt,
    session,
    approval: { id, isQuestion: questions !== undefined, isWhole: whole !== null },
    title: `Needs you: ${session.title}`,
    summary: questions ? `${who} has a question.` : `${who} wants to ${wish}.`,
    detail: line(whole ?? partial, MAX_DETAIL_BYTES),
    href: approvalHref(id),
  };
}

export type Ending = { event: 'finished' | 'failed'; summary: string; detail: string };

export function endingNotice(task: SessionState, { event, summary, detail }: Ending): Notice {
  const session = about(task);
  return {
    ...{ event, at: Date.now(), session, approval: null, summary, href: `#/s/${task.id}` },
    title: `${event === 'failed' ? 'Failed' : 'Finished'}: ${session.title}`,
    detail: line(detail, MAX_DETAIL_BYTES) || null,
  };
}

export function testNotice(): Notice {
  const words = { title: 'simplex-hub', summary: 'This is a test. Notifications arrive here.', detail: null };
  return { event: 'test', at: Date.now(), session: null, approval: null, ...words, href: '#/' };
}

/** Takes an approval's notification away. */
export function answeredNotice(id: string): Notice {
  return { ...testNotice(), event: 'answered', summary: '', approval: { id, isQuestion: false, isWhole: false } };
}

/** What a channel is sent, and what is stored for it. */
export function withDetailIf(isWanted: boolean, notice: Notice): Notice {
  if (isWanted) return notice;
  return { ...notice, detail: null, approval: notice.approval && { ...notice.approval, isWhole: false } };
}
