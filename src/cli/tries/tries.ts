import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Comparison, Discarded, Try } from '../../../protocol/tries.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { inert } from '../common/entry-text.ts';
import { headings, printJson, printLines, printNote, roughly, tableLines } from '../common/output.ts';
import { hubCommand, withHub } from '../operate/command.ts';
import { approvalHandler, findTerminal } from '../request/answers.ts';
import { Ending, EXIT, usageError } from '../request/ending.ts';
import { printDiffs } from '../review/changes.ts';
import { landAndReport } from '../review/land.ts';
import { checkTries, printComparison } from './comparison.ts';

type Flags = {
  diff?: boolean;
  runChecks?: boolean;
  land?: number;
  discard?: boolean;
  keep?: number;
  keepOthers?: boolean;
  message?: string;
  check?: string | false;
  json?: boolean;
};

function tryNumber(text: string): number {
  if (!/^[1-9]$/.test(text)) throw new InvalidArgumentError('Give the number of a try.');
  return Number(text);
}

function triesCommand(): Command {
  const actions = ['diff', 'runChecks', 'land', 'discard'];
  const action = (flags: string, description: string): Option => {
    const option = new Option(flags, description);
    return option.conflicts(actions.filter((name) => name !== option.attributeName()));
  };
  return hubCommand('tries', 'Lists the tasks that have several tries, or compares, lands or discards those of one.', [
    'simplex-hub tries fix-flaky-test --run-checks',
    'simplex-hub tries fix-flaky-test --land 2 -m "Fix the flaky test"',
  ])
    .argument('[id]')
    .addOption(action('--diff', "print each try's diff").conflicts('json'))
    .addOption(action('--run-checks', 'check each try first'))
    .addOption(action('--land <number>', 'land this try, and then discard the others').argParser(tryNumber))
    .addOption(action('--discard', 'delete the tries, with their checkouts and branches'))
    .option('-m, --message <text>', "with --land: the commit's message")
    .option('--keep-others', 'with --land: discard nothing')
    .option('--keep <number>', 'with --discard: leave this one', tryNumber)
    .option('--check <command>', "with --run-checks or --land: run this instead of the project's check")
    .option('--no-check', 'with --land: run no check')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', '\nWith --land, the exit codes are those of simplex-hub land.');
}

function refuseStrayFlags(id: string | undefined, flags: Flags): void {
  const lands = flags.land !== undefined;
  if (id === undefined && (lands || flags.diff || flags.runChecks || flags.discard)) {
    throw usageError('give the id of the tries; simplex-hub tries lists them');
  }
  if (!lands && (flags.message !== undefined || flags.keepOthers || flags.check === false)) {
    throw usageError('--message, --keep-others and --no-check go with --land');
  }
  if (!lands && !flags.runChecks && flags.check) throw usageError('--check goes with --run-checks or --land');
  if (!flags.discard && flags.keep !== undefined) throw usageError('--keep goes with --discard');
}

function numbered({ id, tries }: Comparison, number: number): Try {
  const found = tries.find((each) => each.number === number);
  if (found) return found;
  throw usageError(`"${id}" has no try ${number}; it has ${tries.map((each) => each.number).join(', ')}`);
}

async function list(client: HubClient, { json }: Flags): Promise<number> {
  const all = await client.tries.list.query();
  const rows = all.map(({ id, sessionIds, createdAt, repository, title }) => ({
    cells: [id, String(sessionIds.length), roughly(Date.now() - createdAt), repository, title],
  }));
  if (json) await printJson(all);
  else if (all.length === 0) printNote('No tries. Start some with simplex-hub try.');
  else await printLines(tableLines([headings('ID', 'TRIES', 'AGE', 'REPOSITORY', 'TASK'), ...rows]));
  return EXIT.completed;
}

function reportDiscarded({ discarded, kept }: Discarded): number {
  if (discarded.length > 0) printNote(`simplex-hub: discarded ${discarded.join(', ')}`);
  for (const { sessionId, error } of kept) printNote(inert(`simplex-hub: cannot discard ${sessionId}: ${error}`));
  return kept.length === 0 ? EXIT.completed : EXIT.failed;
}

async function land(client: HubClient, command: Command, id: string, { sessionId }: Try): Promise<number> {
  const { keepOthers } = command.opts<Flags>();
  let rest: Discarded = { discarded: [], kept: [] };
  const exitCode = await landAndReport(client, command, sessionId, async (input) => {
    const result = await client.tries.land.mutate({ id, sessionId, keepOthers, ...input });
    rest = result;
    return result;
  });
  reportDiscarded(rest);
  return exitCode;
}

async function printEachDiff(client: HubClient, command: Command, { tries }: Comparison): Promise<number> {
  for (const { number, label, sessionId: id } of tries) {
    await printLines([inert(`=== ${number}: ${label} (${id})`)]);
    await printDiffs({ client, command, id, flags: {} }, await client.changes.list.query({ id }));
  }
  return EXIT.completed;
}

export function main(args: string[]): Promise<number> {
  const command = triesCommand();

  return withHub(command, args, async ({ client }) => {
    const [id] = command.args;
    const flags = command.opts<Flags>();
    refuseStrayFlags(id, flags);
    if (id === undefined) return list(client, flags);
    let comparison = await client.tries.get.query({ id });
    if (flags.land !== undefined) return land(client, command, id, numbered(comparison, flags.land));
    if (flags.diff) return printEachDiff(client, command, comparison);
    if (flags.discard) {
      const keep = flags.keep === undefined ? undefined : numbered(comparison, flags.keep).sessionId;
      const result = await client.tries.discard.mutate({ id, keep });
      if (flags.json) await printJson(result);
      return reportDiscarded(result);
    }
    if (flags.runChecks) {
      const terminal = findTerminal(undefined, false);
      const handler = approvalHandler(client, { mode: undefined, terminal });
      comparison = await checkTries(client, comparison, {
        check: flags.check || undefined,
        handler,
        signal: new Ending().signal,
      });
    }
    await printComparison(command, comparison);
    return EXIT.completed;
  });
}
