import type { Entry, EntryOf } from '../../../protocol/entries.ts';
import { readEvent, type WorkerEvent } from '../../../protocol/events.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import { QUESTION_TOOL } from '../../../protocol/questions.ts';
import { type ReadResult, readText } from '../../../protocol/read-events.ts';
import { clipBytes, revealHidden } from '../../../protocol/text.ts';
import { parseToolText, type ToolRecord } from '../../../protocol/tool-text.ts';
import { pathsNamedBy } from '../../../protocol/tools.ts';
import { isUnanswered } from '../../../protocol/transcript/describe.ts';
import type { Call } from '../../../protocol/worker-data.ts';

const RESULT_LINES = 20;
const RESULT_LINE_BYTES = 400;
export const CUT_SHORT = '(the response was cut short)';

/** Keeps a model's or a tool's text from driving the terminal. */
export function inert(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/[^\P{Cc}\n\t]/gu, revealHidden);
}

/** A call with every argument, and nothing invisible: what a person must see before approving it. */
export function callText(call: Call): string {
  const show = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
  const fields = typeof call.arguments === 'string' ? { arguments: call.arguments } : asObject(call.arguments);
  // A value's later lines are marked, so that they cannot pass for other arguments.
  const lines = Object.entries(fields).map(
    ([name, value]) => `  ${`${name}: ${show(value)}`.replaceAll('\n', '\n    | ')}`,
  );
  return revealHidden([call.name.replaceAll('\n', ' '), ...lines].join('\n'));
}

function callSummary(call: Call): string {
  const { name, arguments: given } = call;
  const { command, executable, path, pattern } = asObject(given);
  const target = [command, executable, pattern, path, ...pathsNamedBy(call)].map(asString).find(Boolean) ?? '';
  return `${name} ${target.split('\n', 1)[0]}`.trimEnd();
}

/** Output and an exit code say enough. A record with neither is told by its fields. */
function recordLines({ fields, blocks }: ToolRecord): string[] {
  const output = blocks
    .filter(({ body }) => body.trim() !== '')
    .flatMap(({ name, body, truncated }) => [
      `${name}${truncated ? ' (truncated)' : ''}:`,
      ...body.split('\n').map((line) => `  ${line}`),
    ]);
  if (fields.exit_code !== undefined) return [`exit code ${fields.exit_code}`, ...output];
  return output.length > 0 ? output : Object.entries(fields).map(([name, value]) => `${name}: ${value}`);
}

function clipped(line: string): string {
  const start = clipBytes(line, RESULT_LINE_BYTES);
  return start === line ? line : `${start}…`;
}

function resultText(text: string): string {
  const lines = (parseToolText(text)?.flatMap(recordLines) ?? text.split('\n')).filter((line) => line.trim() !== '');
  const more = lines.length > RESULT_LINES ? [`(${lines.length - RESULT_LINES} more lines)`] : [];
  return [...lines.slice(0, RESULT_LINES).map(clipped), ...more].map((line) => `  ${line}`).join('\n');
}

/** A call that a cancel ended or kept from starting must not read like one that ran to its end. */
function callResultText({ call, text, skipped, extras }: ReadResult): string {
  if (skipped) return `  not run: ${callSummary(call)}`;
  if (extras.unasked) return `  ran without asking: ${callSummary(call)}\n${resultText(text)}`.trimEnd();
  if (extras.status !== 'cancelled') return resultText(text);
  return `  cancelled: ${callSummary(call)}\n${resultText(text)}`.trimEnd();
}

function withOmitted(lines: string[], omitted: number): string {
  const rest = omitted > 0 ? `(${omitted} more that the worker did not report)` : '';
  return [...lines, rest].filter(Boolean).join('\n');
}

function eventText(event: WorkerEvent): string {
  switch (event.name) {
    case 'model_response':
      return [readText(event.content), event.interrupted ? CUT_SHORT : ''].filter(Boolean).join('\n');
    case 'tool_calls':
      return withOmitted(
        event.calls.map((call) => `> ${callSummary(call)}`),
        event.omitted,
      );
    case 'tool_results':
      return withOmitted(event.results.map(callResultText), event.omitted);
    case 'model_retry':
      return `retrying the model in ${event.delayMs} ms: ${event.message}`;
    case 'model_notice':
      return event.message;
    case 'sandbox_notice':
      return `sandbox: ${event.message.replaceAll('\n', '\n  ')}`;
    case 'compact_finished':
      return 'context compacted';
    case 'input_rejected':
      return `input refused: ${event.message}`;
    case 'error':
      return `worker error: ${event.message}`;
    case 'run_finished':
      return event.error ? `run ${event.status}: ${event.error}` : `run ${event.status}`;
    default:
      return '';
  }
}

function approvalText(entry: EntryOf<'approval'>): string {
  const isQuestion = entry.call.name === QUESTION_TOOL;
  if (entry.state === 'asked') return isQuestion ? '  waiting for an answer' : '  waiting for approval';
  const who = entry.decidedBy.by === 'operator' && entry.decidedBy.actor ? ` by ${entry.decidedBy.actor.name}` : '';
  if (isQuestion && entry.decision === 'approved') return `  ${entry.reason}${who}`;
  if (entry.decidedBy.by === 'cancel') return '  cancelled before it was decided';
  return `  ${isUnanswered(entry.decidedBy) ? 'not decided' : entry.decision}${who}: ${entry.reason}`;
}

function indented(output: string): string {
  return `  ${output.trimEnd().replaceAll('\n', '\n  ')}`;
}

function rawText(entry: Entry): string {
  switch (entry.kind) {
    case 'event':
      return eventText(readEvent(entry));
    case 'input': {
      const who = entry.actor?.name ?? 'you';
      if (entry.operation !== 'message') return `${who}: (${entry.operation})`;
      return `${who}${entry.steered ? ', steering' : ''}: ${readText(entry.content)}`;
    }
    case 'cancel':
      return entry.actor ? `cancel requested by ${entry.actor.name}` : 'cancel requested';
    case 'approval':
      return approvalText(entry);
    case 'process':
      return entry.error ? [entry.error, entry.output ?? ''].join('\n').trimEnd() : '';
    case 'gap':
      return `${entry.missing} events were lost`;
    case 'input-unknown':
      return 'the connection was lost before the worker answered; the input may or may not run';
    case 'notice':
      return entry.detail?.trim() ? `${entry.message}\n${indented(entry.detail)}` : entry.message;
    default:
      return '';
  }
}

/** An entry as a person would read it in a terminal; `""` for one that is only bookkeeping. */
export function entryText(entry: Entry): string {
  return inert(rawText(entry));
}
