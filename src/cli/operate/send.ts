import type { Readable } from 'node:stream';
import { type Command, Option } from 'commander';
import type { ConfirmMode } from '../../../protocol/content.ts';
import type { Entry } from '../../../protocol/entries.ts';
import { asObject } from '../../../protocol/json.ts';
import { readCalls } from '../../../protocol/read-events.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { ApprovalHandler, Hub, Prompt, PromptOutcome } from '../../../router/client/index.ts';
import { submit } from '../../../router/client/prompt.ts';
import { unattendedAnswer } from '../../hub/approvals/unattended.ts';
import { callText, entryText, inert } from '../common/entry-text.ts';
import { onInterrupt } from '../common/interrupt.ts';
import { printJson, printLines, printNote } from '../common/output.ts';
import { Questions, readPrompt } from '../common/questions.ts';
import { EXIT, seconds } from '../run/flags.ts';
import { SHORT_ID_LENGTH } from './approvals.ts';
import { hubCommand, withHub } from './command.ts';
import { type NewSessionFlags, specToCreate } from './new-session.ts';

type Flags = NewSessionFlags & {
  confirm?: ConfirmMode;
  wait: boolean;
  timeout?: number;
  json?: boolean;
};

function sendCommand(): Command {
  const confirm = new Option(
    '--confirm <mode>',
    "how to answer this run's approvals (default: ask on a terminal, else wait for someone to decide)",
  );
  return hubCommand('send', 'Sends a prompt to a session, starting its worker if need be, and prints the answer.', [
    'simplex-hub send --create build "why does the build fail?"',
    'git diff | simplex-hub send review - --confirm deny --json',
    'simplex-hub send build "now fix it" --no-wait',
  ])
    .argument('<session>')
    .argument('<prompt>', 'what to do, or - to read it from stdin')
    .option('--create', 'create the session unless it exists')
    .option('--workspace <dir>', 'for a new session: where it works (default: the current directory)')
    .option('--provider <name>', 'for a new session: its provider profile')
    .option('--model <name>', "for a new session: the model's name")
    .addOption(confirm.choices(['ask', 'approve', 'deny']))
    .option('--timeout <seconds>', 'cancel the run after this long', seconds)
    .addOption(new Option('--no-wait', "print the request's id and leave").conflicts(['confirm', 'timeout']))
    .option('--json', 'print the outcome as one object')
    .addHelpText('after', '\nExit codes: 0 completed, 1 failed, 2 bad usage, 124 timed out, 130 interrupted.');
}

/** A question that was settled elsewhere still takes the next line, so a late "y" cannot approve another call. */
function askAt(terminal: Readable): ApprovalHandler {
  const questions = new Questions(terminal);
  let last: Promise<unknown> = Promise.resolve();
  return (approval, { signal }) => {
    const answer = last.then(async () => {
      if (signal.aborted) return undefined;
      const notice = (): void =>
        printNote('\nThat call no longer waits for you. If the run goes on, press Enter to see any others.');
      signal.addEventListener('abort', notice);
      return questions.ask(approval).finally(() => signal.removeEventListener('abort', notice));
    });
    last = answer;
    return answer;
  };
}

function approvalHandler(mode: ConfirmMode | undefined, terminal: Readable | null): ApprovalHandler {
  if (terminal) return askAt(terminal);
  if (mode) return (approval) => unattendedAnswer(approval, mode);
  return ({ id, call }) => {
    printNote(`${callText(call)}\nwaits for the panel, or for: simplex-hub approve ${id.slice(0, SHORT_ID_LENGTH)}`);
    return undefined;
  };
}

/** The prompt, the questions, the answer and the outcome are each shown in their own way. */
function printProgress(entry: Entry): void {
  // A worker that was started elsewhere leaves no other sign, and the prompt waits for it.
  if (entry.kind === 'link') printNote(`the worker ${entry.state}`);
  if (entry.kind === 'input' || entry.kind === 'process' || (entry.kind === 'approval' && entry.state === 'asked'))
    return;
  if (entry.kind === 'event') {
    if (entry.event === 'run_finished' || entry.event === 'input_rejected') return;
    if (entry.event === 'model_response' && readCalls(asObject(entry.data).invokes).length === 0) return;
  }
  const text = entryText(entry);
  if (text) printNote(text);
}

async function printOutcome(outcome: PromptOutcome, asJson: boolean): Promise<void> {
  const { status, answer, error, truncated } = outcome;
  if (status !== 'completed') printNote(inert(`simplex-hub: ${status}${error && `: ${error}`}`));
  if (truncated) printNote('simplex-hub: the worker shortened this answer');
  if (asJson) await printJson(outcome);
  else if (answer) await printLines([(process.stdout.isTTY ? inert(answer) : answer).replace(/\n$/, '')]);
}

async function runToEnd(hub: Hub, request: Prompt, { timeout, json = false }: Flags): Promise<number> {
  const ending = new AbortController();
  const { signal } = ending;
  onInterrupt(
    () => ending.abort(EXIT.interrupted),
    () => process.exit(EXIT.interrupted),
  );
  if (timeout !== undefined) setTimeout(() => ending.abort(EXIT.timedOut), timeout * 1000);
  try {
    const outcome = await hub.prompt({ ...request, signal, onEntry: json ? undefined : printProgress });
    await printOutcome(outcome, json);
    if (outcome.status === 'completed') return EXIT.completed;
    if (!signal.aborted) return EXIT.failed;
  } catch (error) {
    if (error !== signal.reason) throw error;
  }
  printNote(`simplex-hub: ${signal.reason === EXIT.timedOut ? `timed out after ${timeout} s` : 'interrupted'}`);
  return signal.reason;
}

export function main(args: string[]): Promise<number> {
  const command = sendCommand();

  return withHub(command, args, async (hub) => {
    const flags = command.opts<Flags>();
    const [id = '', given = ''] = command.args;
    let request: Prompt;
    try {
      const create = await specToCreate(hub, id, flags);
      const { prompt, terminal } = await readPrompt(given, flags.confirm);
      request = { id, text: prompt, create, onApproval: approvalHandler(flags.confirm, terminal) };
    } catch (error) {
      printNote(`simplex-hub: ${errorMessage(error)}`);
      return EXIT.usage;
    }
    if (flags.wait) return runToEnd(hub, request, flags);
    const sent = await submit(hub.client, request);
    await (flags.json ? printJson(sent) : printLines([sent.requestId]));
    return EXIT.completed;
  });
}
