/** Transcript rows as Markdown. Whatever a user, model or tool wrote is quoted or fenced, so it cannot pose as ours. */
import { stripVTControlCharacters } from 'node:util';
import type { Content } from '../../../protocol/content.ts';
import { isObject } from '../../../protocol/json.ts';
import { fenced } from '../../../protocol/markdown.ts';
import { revealHidden } from '../../../protocol/text.ts';
import {
  ACCESS_WORDS,
  type AskedConnection,
  accessOfRow,
  connectionOf,
  isConnectionRow,
  sandboxRefusals,
} from '../../../protocol/transcript/confined.ts';
import {
  describeBackground,
  describeConfirmation,
  describeOutcome,
  toolStatus,
} from '../../../protocol/transcript/describe.ts';
import type { InputRow, Row, ToolRow } from '../../../protocol/transcript/rows.ts';

const INPUT_NOTES: Record<InputRow['state'], string> = {
  sent: '',
  admitted: '',
  rejected: 'The worker refused this.',
  unknown: 'It is not known whether the worker received this.',
};

export function plain(text: string): string {
  return text.replace(/\s+/g, ' ').replace(/[\\`*[\]<>&~|]|(?<![^\W_])_|_(?![^\W_])/g, '\\$&');
}

/** A quote also ends any code block that its text leaves open. */
function quoted(text: string): string {
  const lines = text.trimEnd().split(/\r\n?|\n/);
  return text.trim() === '' ? '' : lines.map((line) => (line ? `> ${line}` : '>')).join('\n');
}

function note(text: string): string {
  return text.trim() === '' ? '' : `*${plain(text.trim())}*`;
}

function heading(title: string, { at }: Row): string {
  return `## ${title} · ${new Date(at).toISOString().replace(/T(.{8}).*/, ' $1 UTC')}`;
}

function partBlock(part: Content): string {
  if (part.type === 'text') return quoted(part.raw);
  return note(
    part.type === 'external_ref'
      ? `Attached ${part.modality}: ${part.raw.slice(0, 2000)}`
      : `Attached ${part.modality}`,
  );
}

function inputBlocks(row: InputRow): string[] {
  const parts = row.content?.map(partBlock) ?? [note('The log does not hold this message.')];
  const body = row.operation === 'message' ? parts : [note(`Asked the agent to ${row.operation}.`)];
  return [
    heading(row.steered ? 'User, steering' : 'User', row),
    row.sender ? note(`From ${row.sender}.`) : '',
    ...body,
    note(`${INPUT_NOTES[row.state]} ${row.reason}`),
  ];
}

function argumentBlocks(given: unknown): string[] {
  if (!isObject(given)) return [fenced(typeof given === 'string' ? given : (JSON.stringify(given) ?? ''))];
  const { command, ...others } = given;
  const rest = typeof command === 'string' ? others : given;
  return [
    typeof command === 'string' ? fenced(revealHidden(command), 'sh') : '',
    Object.keys(rest).length > 0 ? fenced(JSON.stringify(rest, null, 2), 'json') : '',
  ];
}

function decisionNotes(row: ToolRow): string[] {
  return row.confirmations
    .map(describeConfirmation)
    .map(({ summary, reason, doubt }) => note(`${summary}. ${reason} ${doubt}`));
}

function connectionBlocks(row: ToolRow, { destination, privateAddress, command }: AskedConnection): string[] {
  return [
    `### Connection to ${plain(revealHidden(destination))} (${toolStatus(row) === 'skipped' ? 'not made' : toolStatus(row)})`,
    note(privateAddress && `A private address: ${privateAddress}.`),
    fenced(revealHidden(command), 'sh'),
    ...decisionNotes(row),
  ];
}

function toolBlocks(row: ToolRow): string[] {
  const { call, result } = row;
  const connection = isConnectionRow(row) && connectionOf(call);
  if (connection) return connectionBlocks(row, connection);
  const access = accessOfRow(row);
  const status = toolStatus(row);
  return [
    `### ${plain(call.name) || 'Unnamed tool'} (${status === 'skipped' ? 'not run' : status})`,
    ...argumentBlocks(call.arguments),
    ...decisionNotes(row),
    note(access ? `${result ? 'Ran' : 'Allowed to run'} ${ACCESS_WORDS[access]}.` : ''),
    fenced(stripVTControlCharacters(result?.text || (result?.error?.message ?? ''))),
    result?.truncated ? note('The worker shortened this result.') : '',
    ...sandboxRefusals(row).map((refusal) => note(`Sandbox: ${refusal}`)),
    note(describeBackground(row)),
  ];
}

function blocksOf(row: Row): string[] {
  switch (row.kind) {
    case 'input':
      return inputBlocks(row);
    case 'response':
      return [
        heading('Agent', row),
        ...(row.reasoning
          ? [note('Reasoning:'), quoted(row.reasoning.raw), row.content.length > 0 ? note('Response:') : '']
          : []),
        ...row.content.map(partBlock),
        row.shortened ? note('The worker shortened this response.') : '',
        row.interrupted ? note('Cut short by a cancel.') : '',
      ];
    case 'tool':
      return toolBlocks(row);
    case 'compaction':
      return [heading('Context compacted', row), quoted(row.summary ?? '')];
    case 'outcome':
      return [note(`${describeOutcome(row)}.`), fenced(row.error)];
    case 'notice':
      return [note(row.title), note(row.hint ?? ''), fenced(row.detail ?? '')];
  }
}

/** Control characters are spelled out, or `cat` would let them redraw the reader's terminal. */
export function rowsMarkdown(rows: Row[]): string {
  return rows
    .flatMap(blocksOf)
    .map((block) => block && `\n${block}\n`)
    .join('')
    .replace(/[^\P{Cc}\t\n\r]/gu, revealHidden);
}
