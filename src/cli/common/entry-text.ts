import type { Entry, EntryOf } from '../../../protocol/entries.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import { readCalls, readResults, readText } from '../../../protocol/read-events.ts';
import { clipBytes, revealHidden } from '../../../protocol/text.ts';
import { parseToolText, type ToolRecord } from '../../../protocol/tool-text.ts';
import type { Call } from '../../../protocol/worker-data.ts';

const RESULT_LINES = 20;
const RESULT_LINE_BYTES = 400;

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

function briefly({ name, arguments: given }: Call): string {
  const { command, executable, path, pattern } = asObject(given);
  const target = [command, executable, pattern, path].map(asString).find(Boolean) ?? '';
  return `> ${name} ${target.split('\n', 1)[0]}`.trimEnd();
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

function eventText({ event, data }: EntryOf<'event'>): string {
  const fields = asObject(data);
  switch (event) {
    case 'model_response':
      return readText(fields.content);
    case 'tool_calls':
      return readCalls(data).map(briefly).join('\n');
    case 'tool_results':
      return readResults(data)
        .map((result) => resultText(result.text))
        .filter(Boolean)
        .join('\n');
    case 'model_retry':
      return `retrying the model in ${fields.delay_ms} ms: ${asString(fields.message)}`;
    case 'compact_finished':
      return 'context compacted';
    case 'input_rejected':
      return `input refused: ${asString(fields.message)}`;
    case 'error':
      return `worker error: ${asString(fields.message)}`;
    case 'run_finished':
      return `run ${asString(fields.status)}${fields.error ? `: ${asString(fields.error)}` : ''}`;
    default:
      return '';
  }
}

function rawText(entry: Entry): string {
  switch (entry.kind) {
    case 'event':
      return eventText(entry);
    case 'input':
      return entry.operation === 'message' ? `you: ${readText(entry.content)}` : `you: (${entry.operation})`;
    case 'approval':
      return entry.state === 'asked' ? '  waiting for approval' : `  ${entry.decision}: ${entry.reason}`;
    case 'process':
      return entry.error ? [entry.error, entry.output ?? ''].join('\n').trimEnd() : '';
    case 'gap':
      return `${entry.missing} events were lost`;
    case 'input-unknown':
      return 'the connection was lost before the worker answered; the input may or may not run';
    case 'notice':
      return entry.message;
    default:
      return '';
  }
}

/** An entry as a person would read it in a terminal; `""` for one that is only bookkeeping. */
export function entryText(entry: Entry): string {
  return inert(rawText(entry));
}
