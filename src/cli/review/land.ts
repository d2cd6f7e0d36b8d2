import type { Command } from 'commander';
import type { LandingPhase, LandingView, LandResult } from '../../../protocol/changes.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { unlessAborted } from '../../../router/client/abort.ts';
import { Approver } from '../../../router/client/approver.ts';
import { errorCode, type HubClient } from '../../../router/client/core.ts';
import { isAskedByHub } from '../../../router/client/project-commands.ts';
import { inert } from '../common/entry-text.ts';
import { printJson, printLines, printNote } from '../common/output.ts';
import { shellLine } from '../common/shell-words.ts';
import { commandFor, hubCommand, withHub } from '../operate/command.ts';
import { approvalHandler, findTerminal } from '../request/answers.ts';
import { APPROVE_SETUP_FLAG } from '../request/checkout.ts';
import { Ending, EXIT, ExitError, seconds } from '../request/ending.ts';
import { LandingPrinter } from './landing-progress.ts';
import { fileLines, REVIEW_EXIT, unresolvedLines } from './words.ts';

/** How long a cancelled landing has to say how it ended. */
const CANCEL_GRACE_MS = 20_000;
const EXIT_CODES = {
  landed: EXIT.completed,
  conflict: REVIEW_EXIT.conflict,
  'check-failed': REVIEW_EXIT.checkFailed,
  blocked: REVIEW_EXIT.blocked,
};

export type LandFlags = {
  message?: string;
  check?: string | false;
  commits?: boolean;
  checkpoint?: string;
  approveSetup?: string;
  timeout?: number;
  json?: boolean;
};

type LandInput = Pick<LandFlags, 'message' | 'check' | 'commits' | 'checkpoint'>;
/** The call that lands. Whatever it adds to the result is printed under `--json`. */
type Land = (input: LandInput) => Promise<LandResult>;

function landCommand(): Command {
  const description = "Merges a session's checkout with its base, runs the check, and only then moves the base branch.";
  return hubCommand('land', description, [
    'simplex-hub land build -m "Fix the build"',
    'simplex-hub land build --commits --check "npm test"',
  ])
    .argument('<session>')
    .option('-m, --message <text>', "the commit's message (default: from the agent's commits, or the title)")
    .option('--commits', "land the agent's own commits instead of one")
    .option('--checkpoint <id>', 'land only if the work is still as this checkpoint has it')
    .option('--check <command>', "run this instead of the project's check; it needs no approval")
    .option('--no-check', 'run no check')
    .option(...APPROVE_SETUP_FLAG)
    .option('--timeout <seconds>', 'cancel the landing after this long', seconds)
    .option('--json', 'print the result as one object')
    .addHelpText(
      'after',
      '\nExit codes: 0 landed, 1 failed, 2 bad usage, 3 conflict, 4 check failed, 5 blocked, 124 timed out, 130 interrupted.',
    );
}

/** Shows the landing and answers its questions. Ctrl-C cancels it, unless the branch is already moving. */
async function followLanding(
  client: HubClient,
  id: string,
  flags: LandFlags,
  { signal, land }: { signal: AbortSignal; land: Land },
): Promise<LandResult> {
  const printer = new LandingPrinter();
  const terminal = findTerminal(undefined, false);
  let phase: LandingPhase | undefined;
  const approver = new Approver({
    client,
    handler: approvalHandler(client, { mode: terminal ? 'ask' : 'deny', terminal, approveSetup: flags.approveSetup }),
    isOurs: (approval) => phase === 'approval' && approval.sessionId === id && isAskedByHub(approval),
    onError: (error) => printNote(inert(`simplex-hub: ${errorMessage(error)}`)),
  });
  const approvals = client.approval.onChange.subscribe(undefined, { onData: (open) => approver.update(open) });
  const progress = client.changes.onLanding.subscribe(
    { id },
    {
      onData({ underWay }) {
        phase = underWay?.phase;
        if (underWay) printer.update(underWay);
        approver.update();
      },
    },
  );
  signal.addEventListener('abort', () => void client.changes.cancelLanding.mutate({ id }).catch(() => {}));
  const { message, check, commits, checkpoint } = flags;
  try {
    const landing = land({ message, check, commits, checkpoint });
    const result = await unlessAborted(landing, signal, CANCEL_GRACE_MS);
    if ('check' in result && result.check) printer.finish(result.check);
    return result;
  } finally {
    approvals.unsubscribe();
    progress.unsubscribe();
  }
}

function whyNotLanded(result: Exclude<LandResult, { status: 'landed' }>, update: string, view: LandingView): string[] {
  const { check, unresolved } = view;
  const handOver = `Hand it to the agent, and then land again: ${update}`;
  switch (result.status) {
    case 'conflict': {
      const isLeftOver = result.files.every((path) => unresolved.includes(path));
      if (isLeftOver) return [`nothing landed, because ${unresolvedLines(view, update).join('\n')}`];
      return ['nothing landed, because these files conflict:', ...fileLines(result.files), handOver];
    }
    case 'check-failed': {
      const { exitCode } = result.check;
      const how = exitCode === null ? 'was stopped' : `failed with exit code ${exitCode}`;
      return [`nothing landed, because the check ${how}`, handOver];
    }
    case 'blocked': {
      const lines = [`nothing landed: ${inert(result.reason)}`, ...fileLines(result.files)];
      if (check === null || !result.reason.includes('check command was not approved')) return lines;
      return [...lines, `Approve it by landing at a terminal, or give it yourself: ${shellLine(['--check', check])}`];
    }
  }
}

/** The hub's own refusals have a code. Without one, the call got no answer. */
function explainSilence(cause: unknown, command: Command, id: string): never {
  if (errorCode(cause)) throw cause;
  const what = cause instanceof ExitError ? 'the end of the landing was not seen' : 'the hub went away';
  const advice = `${commandFor(command, 'changes', id)} lists nothing if the task landed; otherwise land again`;
  throw new Error(`${what}. When the hub runs, ${advice}`, { cause });
}

/** Lands a session as the command's flags say, tells how that went, and gives the exit code. */
export async function landAndReport(client: HubClient, command: Command, id: string, land: Land): Promise<number> {
  const flags = command.opts<LandFlags>();
  const ending = new Ending();
  const { signal } = ending;
  ending.startClock(flags.timeout);
  const explain = (cause: unknown): never => explainSilence(cause, command, id);
  const view = await unlessAborted(client.changes.landing.query({ id }).catch(explain), signal);
  // Its questions are someone else's to answer.
  if (view.underWay) throw new Error(`a landing of session "${id}" is under way; wait for it to end`);
  signal.throwIfAborted();
  const result = await followLanding(client, id, flags, { signal, land }).catch(explain);
  const cutShort = result.status === 'blocked' && signal.reason instanceof ExitError ? signal.reason : null;
  const exitCode = cutShort?.exitCode ?? EXIT_CODES[result.status];
  if (flags.json) await printJson({ ...result, exitCode });
  if (cutShort) printNote(`simplex-hub: ${cutShort.message}; nothing landed`);
  else if (result.status !== 'landed') {
    printNote(`simplex-hub: ${whyNotLanded(result, commandFor(command, 'update', id), view).join('\n')}`);
  } else if (!flags.json) {
    const checked = result.check ? 'after its check passed' : 'with no check';
    await printLines([inert(`landed on ${result.branch} as ${result.commit.slice(0, 12)}, ${checked}`)]);
  }
  return exitCode;
}

export function main(args: string[]): Promise<number> {
  const command = landCommand();

  return withHub(command, args, ({ client }) => {
    const [id = ''] = command.args;
    return landAndReport(client, command, id, (input) => client.changes.land.mutate({ id, ...input }));
  });
}
