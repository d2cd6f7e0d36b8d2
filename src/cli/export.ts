import { Option } from 'commander';
import { type ExportFormat, type ExportPosition, exportFormatSchema, exportTexts } from '../../protocol/search.ts';
import { escapeHiddenInJson } from '../../protocol/text.ts';
import { inert } from './common/entry-text.ts';
import { printLines } from './common/output.ts';
import { hubCommand, withHub } from './operate/command.ts';

type Flags = { format: ExportFormat; audit?: boolean };

function printable(text: string, { audit, format }: Flags): string {
  if (audit || format === 'jsonl') return escapeHiddenInJson(text);
  return process.stdout.isTTY ? inert(text) : text;
}

export function main(args: string[]): Promise<number> {
  const format = new Option('--format <format>', "a readable transcript, or the log's entries as JSON Lines");
  const command = hubCommand('export', 'Prints a session as Markdown or JSON Lines, or the audit trail.', [
    'simplex-hub export build > build.md',
    'simplex-hub export build --format jsonl > build.jsonl',
    'simplex-hub export --audit > audit.jsonl',
  ])
    .argument('[session]')
    .addOption(format.choices(exportFormatSchema.options).default('markdown'))
    .addOption(new Option('--audit', 'the audit trail as JSON Lines: all of it, or one session’s').conflicts('format'))
    .action((session: string | undefined, { audit }: Flags) => {
      if (session === undefined && !audit) command.error('name a session, or give --audit');
    });

  return withHub(command, args, async ({ client }) => {
    const [id] = command.args;
    const flags = command.opts<Flags>();
    const texts =
      flags.audit || id === undefined
        ? exportTexts<number>((from) => client.approval.exportAudit.query({ sessionId: id, from }))
        : exportTexts<ExportPosition>((from) => client.session.export.query({ id, format: flags.format, from }));
    let isEmpty = true;
    for await (const text of texts) {
      isEmpty &&= text === '';
      const lines = printable(text, flags).replace(/\n$/, '');
      if (text !== '' && !(await printLines([lines]))) break;
    }
    // The audit trail outlives its session, so only an empty one can be a misspelt name.
    if (isEmpty && id !== undefined) await client.session.get.query({ id });
    return 0;
  });
}
