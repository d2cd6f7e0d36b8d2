import { posix } from 'node:path';
import { type Command, Option } from 'commander';
import type { Checkpoint, RestoreResult } from '../../../protocol/changes.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { counted, printJson, printLines, printNote } from '../common/output.ts';
import { commandFor, hubCommand, withHub } from '../operate/command.ts';
import { hasRunUnderWay } from '../operate/queue.ts';
import { EXIT, usageError } from '../request/ending.ts';
import { fileLines, REVIEW_EXIT, requireCheckpoint, runOpenings } from './words.ts';

type Switches = Partial<Record<'redo' | 'conversation' | 'overwriteAll' | 'keepAll' | 'json', boolean>>;
type Flags = Switches & { overwrite?: string[]; keep?: string[] };
type Undoing = { client: HubClient; command: Command; id: string; flags: Flags };

function undoCommand(): Command {
  const morePaths = (path: string, earlier: string[] = []): string[] => [...earlier, posix.normalize(path)];
  return hubCommand(
    'undo',
    "Takes a session's files back to before its last run, or to a checkpoint. Nothing is lost.",
    ['simplex-hub undo build', 'simplex-hub undo build --redo', 'simplex-hub undo build 4 --conversation'],
  )
    .argument('<session>')
    .argument('[checkpoint]', 'one that "simplex-hub changes SESSION --checkpoints" lists')
    .option('--redo', 'take back the last undo')
    .option('--conversation', "take the agent's conversation to the same point")
    .option('--overwrite <path>', 'restore this file although someone else has edited it (repeatable)', morePaths)
    .option('--keep <path>', 'leave this file as it is (repeatable)', morePaths)
    .addOption(
      new Option('--overwrite-all', 'restore every other file that someone else has edited').conflicts('keepAll'),
    )
    .option('--keep-all', 'leave every other file that someone else has edited')
    .option('--json', 'print the result as one object')
    .addHelpText(
      'after',
      `\nExit codes: 0 restored, 1 failed, 2 bad usage, ${REVIEW_EXIT.needsConsent} needs consent.`,
    );
}

/** A target that nobody named must not take more with it than its one run, or its one undo. */
async function chooseTarget({ client, command, id, flags }: Undoing, given: string | undefined): Promise<Checkpoint> {
  const session = await client.session.get.query({ id });
  if (hasRunUnderWay(session)) {
    throw new Error(`session "${id}" is working; wait, or end that with: ${commandFor(command, 'cancel', id)}`);
  }
  const all = await client.changes.checkpoints.query({ id });
  if (all.length === 0)
    throw new Error(`session "${id}" has no checkpoints; only a run in a git repository takes them`);
  if (given !== undefined) return requireCheckpoint(all, given, commandFor(command, 'changes', id, '--checkpoints'));
  const runs = runOpenings(all);
  const target = flags.redo ? all.findLast(({ reason }) => reason === 'before-restore') : runs.at(-1);
  if (!target) throw new Error(`session "${id}" has no ${flags.redo ? 'undo to take back' : 'run to undo'}`);
  const later = all.slice(all.indexOf(target) + 1);
  const anyway = `To go there all the same: ${commandFor(command, 'undo', id, target.id)}`;
  if (later.some((each) => runs.includes(each))) {
    throw new Error(`session "${id}" has run since that undo, and a redo would take that run back. ${anyway}`);
  }
  const hasLanded = (session.checkout?.landed?.at ?? 0) > target.at;
  if (hasLanded || later.some(({ reason }) => reason === 'update')) {
    const since = `session "${id}" has landed or been updated since`;
    throw new Error(
      `${since}, so its checkout would also go back to the older base. Nothing on ${session.checkout?.base} would change. ${anyway}`,
    );
  }
  return target;
}

async function restore({ client, id, flags }: Undoing, checkpoint: string): Promise<RestoreResult> {
  const { conversation, overwrite = [], keep = [] } = flags;
  const request = { id, checkpoint, conversation, overwrite, keep };
  const result = await client.changes.restore.mutate(request);
  if (result.status === 'restored') return result;
  if (flags.keepAll) return client.changes.restore.mutate({ ...request, keep: [...keep, ...result.paths] });
  if (!flags.overwriteAll) return result;
  return client.changes.restore.mutate({ ...request, overwrite: [...overwrite, ...result.paths] });
}

/** A restore that changes nothing would become the one that `--redo` takes back. */
async function isThereAlready({ client, id, flags }: Undoing, target: Checkpoint): Promise<boolean> {
  // The checkpoint before a restore may hold files that no list shows.
  if (flags.conversation || target.reason === 'before-restore') return false;
  const { files, leftOut, stale } = await client.changes.list.query({ id, from: target.id });
  return files.length === 0 && leftOut.length === 0 && !stale;
}

async function report({ command, id, flags }: Undoing, checkpoint: string, result: RestoreResult): Promise<number> {
  if (flags.json) await printJson({ ...result, checkpoint });
  const files = fileLines(result.paths);
  if (result.status === 'needs-consent') {
    const advice = [
      'Add --keep-all to leave them as they are, or --overwrite-all to restore them too (--redo brings them back).',
      'Or choose for each, with --keep PATH and --overwrite PATH.',
    ];
    printNote(['simplex-hub: nothing changed, because someone else has edited:', ...files, ...advice].join('\n'));
    return REVIEW_EXIT.needsConsent;
  }
  if (flags.json) return EXIT.completed;
  const what = counted(files.length, 'file') + (result.conversation ? ' and the conversation' : '');
  await printLines([`restored ${what} to checkpoint ${checkpoint}`, ...files]);
  const back = commandFor(command, 'undo', id, result.undo, ...(result.conversation ? ['--conversation'] : []));
  printNote(`To take this back: ${back}`);
  return EXIT.completed;
}

export function main(args: string[]): Promise<number> {
  const command = undoCommand();

  return withHub(command, args, async ({ client }) => {
    const [id = '', given] = command.args;
    const flags = command.opts<Flags>();
    if (flags.redo && given !== undefined) throw usageError('give --redo or a checkpoint, not both');
    const undoing = { client, command, id, flags };
    const target = await chooseTarget(undoing, given);
    if (!(await isThereAlready(undoing, target))) return report(undoing, target.id, await restore(undoing, target.id));
    if (flags.json) await printJson({ status: 'unchanged', checkpoint: target.id, paths: [] });
    const listing = commandFor(command, 'changes', id, '--checkpoints');
    printNote(`The files are already as at checkpoint ${target.id}. To go further, name one from: ${listing}`);
    return EXIT.completed;
  });
}
