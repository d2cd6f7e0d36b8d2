import { posix } from 'node:path';
import { type Command, Option } from 'commander';
import type { ChangedFile, ChangeList, FileDiff } from '../../../protocol/changes.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { counted, printJson, printLines, printNote } from '../common/output.ts';
import { commandFor, hubCommand, MIN_PREFIX_LENGTH, withHub } from '../operate/command.ts';
import { EXIT, usageError } from '../request/ending.ts';
import { patchLines, terminalDiffLines, whyInexact } from './patch.ts';
import { checkpointsTable, filesTable, overlapsTable } from './tables.ts';
import { changedFileName, fileLines, requireCheckpoint, runOpenings } from './words.ts';

const DIFFS_AT_ONCE = 8;

type Range = { from?: string; to?: string };
type Switches = Partial<Record<'diff' | 'last' | 'checkpoints' | 'overlaps' | 'json', boolean>>;
type Look = { client: HubClient; command: Command; id: string; flags: Range & Switches & { run?: string } };

function changesCommand(): Command {
  const ofFiles = ['diff', 'last', 'run', 'from', 'to'];
  return hubCommand('changes', 'Shows what a session has changed. A piped diff is a patch for "git apply".', [
    'simplex-hub changes build',
    'simplex-hub changes build src/main.ts --last',
    'simplex-hub changes build --diff > build.patch',
  ])
    .argument('<session>')
    .argument('[path]', 'show the diff of this file or folder, named from the root of the repository')
    .option('--diff', 'show the diff of every file')
    .addOption(new Option('--last', 'only what the last run changed').conflicts(['run', 'from', 'to']))
    .addOption(
      new Option('--run <id>', "only what this run changed; its request's id will do").conflicts(['from', 'to']),
    )
    .option('--from <checkpoint>', "compare from here (default: base), with other people's edits too")
    .option('--to <checkpoint>', 'compare up to here (default: now)')
    .addOption(new Option('--checkpoints', 'list the checkpoints instead').conflicts([...ofFiles, 'overlaps']))
    .addOption(new Option('--overlaps', 'list files that another task or the base also changed').conflicts(ofFiles))
    .option('--json', 'print JSON');
}

async function rangeOf({ client, command, id, flags }: Look): Promise<Range> {
  const { from, to, run, last } = flags;
  const all = await client.changes.checkpoints.query({ id });
  const listing = commandFor(command, 'changes', id, '--checkpoints');
  for (const given of [from, to]) if (given && given !== 'base') requireCheckpoint(all, given, listing);
  if (!run && !last) return { from, to };
  const isNamed = (name: string | null): boolean =>
    run === undefined || name === run || (run.length >= MIN_PREFIX_LENGTH && name?.startsWith(run) === true);
  const matching = runOpenings(all).filter(({ runId, requestId }) => isNamed(runId) || isNamed(requestId));
  const opening = matching.at(-1);
  if (!opening)
    throw new Error(`session "${id}" has no checkpoint of ${run ? `a run "${run}"` : 'a run'}; see: ${listing}`);
  if (run && matching.some(({ runId }) => runId !== opening.runId)) {
    throw new Error(`several runs start with "${run}"; give more of the id`);
  }
  const closing = all.find(({ reason, requestId }) => reason === 'after-run' && requestId === opening.requestId);
  return { from: opening.id, to: closing?.id };
}

function filesAt({ files }: ChangeList, given: string): ChangedFile[] {
  const wanted = posix.normalize(given).replace(/\/$/, '');
  const isWithin = (path: string | null): boolean => wanted === '.' || `${path}/`.startsWith(`${wanted}/`);
  const found = files.filter(({ path, oldPath }) => isWithin(path) || (oldPath !== null && isWithin(oldPath)));
  if (found.length > 0 && given !== '') return found;
  throw new Error(`"${changedFileName(given)}" is not among the changes; name it from the root of the repository`);
}

async function* diffsOf({ client, id }: Look, { files, from, to }: ChangeList): AsyncGenerator<FileDiff> {
  for (let at = 0; at < files.length; at += DIFFS_AT_ONCE) {
    const batch = files.slice(at, at + DIFFS_AT_ONCE);
    yield* await Promise.all(batch.map(({ path }) => client.changes.diff.query({ id, path, from, to })));
  }
}

export async function printDiffs(look: Look, list: ChangeList): Promise<number> {
  const { isTTY } = process.stdout;
  const inexact: string[] = [];
  for await (const diff of diffsOf(look, list)) {
    const why = whyInexact(diff);
    if (why) inexact.push(`${diff.path} (${why})`);
    if (!(await printLines(isTTY ? terminalDiffLines(diff) : patchLines(diff)))) return EXIT.completed;
  }
  if (isTTY) return EXIT.completed;
  if (inexact.length === 0) return list.truncated ? EXIT.failed : EXIT.completed;
  const { checkout } = await look.client.session.get.query({ id: look.id });
  const advice = checkout ? `The branch ${checkout.branch} has them whole.` : 'Copy them from the workspace.';
  const opening = 'simplex-hub: this is not a patch that git apply takes, because of these files:';
  printNote([opening, ...fileLines(inexact), changedFileName(advice)].join('\n'));
  return EXIT.failed;
}

async function noteOverlaps({ client, command, id }: Look): Promise<void> {
  // The list has been printed, and a session in place has no overlaps.
  const overlaps = await client.changes.overlaps.query({ id }).catch(() => []);
  if (!overlaps.some(({ paths }) => paths.length > 0)) return;
  const how = overlaps.some(({ conflicts }) => conflicts.length > 0) ? 'conflicts with' : 'touches the same files as';
  printNote(`simplex-hub: this ${how} other work; see: ${commandFor(command, 'changes', id, '--overlaps')}`);
}

async function showFiles(look: Look, path: string | undefined): Promise<number> {
  const { client, id, flags } = look;
  const whole = await client.changes.list.query({ id, ...(await rangeOf(look)) });
  const { leftOut, truncated, stale, others } = whole;
  if (stale) {
    printNote(
      'simplex-hub: its pod is gone or silent, and may have left later work. A message or a landing fetches that',
    );
  }
  if (leftOut.length > 0)
    printNote(['simplex-hub: in no checkpoint, and not shown:', ...fileLines(leftOut)].join('\n'));
  if (truncated) printNote(`simplex-hub: only the first ${whole.files.length} changed files are looked at`);
  if (others) {
    const all = commandFor(look.command, 'changes', id, '--from', 'base');
    printNote(`simplex-hub: not shown: ${counted(others, 'file')} that someone else changed meanwhile; see: ${all}`);
  }
  const list = path === undefined ? whole : { ...whole, files: filesAt(whole, path) };
  const wantsDiffs = flags.diff || path !== undefined;
  if (flags.json) await printJson(wantsDiffs ? { ...list, files: await Array.fromAsync(diffsOf(look, list)) } : list);
  else if (list.files.length === 0) printNote('No changes.');
  else if (wantsDiffs) return printDiffs(look, list);
  else if (await printLines(filesTable(list.files))) await noteOverlaps(look);
  return EXIT.completed;
}

async function showList<Item>(
  { flags }: Look,
  items: Item[],
  table: (items: Item[]) => string[],
  none: string,
): Promise<number> {
  if (flags.json) await printJson(items);
  else if (items.length > 0) await printLines(table(items));
  else printNote(none);
  return EXIT.completed;
}

export function main(args: string[]): Promise<number> {
  const command = changesCommand();

  return withHub(command, args, async ({ client }) => {
    const [id = '', path] = command.args;
    const look: Look = { client, command, id, flags: command.opts() };
    const { checkpoints, overlaps } = look.flags;
    if (!checkpoints && !overlaps) return showFiles(look, path);
    if (path !== undefined) throw usageError('--checkpoints and --overlaps take no path');
    if (overlaps) return showList(look, await client.changes.overlaps.query({ id }), overlapsTable, 'No overlaps.');
    return showList(look, await client.changes.checkpoints.query({ id }), checkpointsTable, 'No checkpoints.');
  });
}
