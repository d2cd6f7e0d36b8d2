/** How a request's progress and end are shown, for every command that follows one. */

import type { UpdateResult } from '../../../protocol/changes.ts';
import type { Entry } from '../../../protocol/entries.ts';
import { readEvent } from '../../../protocol/events.ts';
import { formatSpend } from '../../../protocol/model-use.ts';
import type { PromptOutcome } from '../../../protocol/requests.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { CUT_SHORT, entryText, inert } from '../common/entry-text.ts';
import { jsonText, printLines, printNote } from '../common/output.ts';
import { isCheckoutNotice } from './checkout.ts';
import { EXIT, ExitError } from './ending.ts';

/** The last thing that `--json` prints. `usage` is the outcome's `tokens`. */
export type RequestResult = Omit<PromptOutcome, 'requestId'> & {
  kind: 'result';
  at: number;
  sessionId: string | null;
  requestId: string | null;
  usage: PromptOutcome['tokens'];
  exitCode: number;
  /** For a session with a checkout. `null` if `run` left none, as nothing changed. */
  branch?: string | null;
  /** The path of a checkout that holds work which `run` could not put on the branch. */
  keptCheckout?: string;
  update?: UpdateResult;
};

/** The prompt, the questions, the answer and the outcome are each shown in their own way. */
function progressText(entry: Entry): string {
  switch (entry.kind) {
    case 'link':
      // A worker that was started elsewhere leaves no other sign, and the prompt waits for it.
      return `the worker ${entry.state}`;
    case 'input':
    case 'process':
      return '';
    case 'notice':
      return isCheckoutNotice(entry) ? '' : entryText(entry);
    case 'approval':
      return entry.state === 'asked' ? '' : entryText(entry);
    case 'event': {
      const event = readEvent(entry);
      if (event.name === 'run_finished' || event.name === 'input_rejected') return '';
      if (event.name === 'model_response' && event.calls.length === 0) return event.interrupted ? CUT_SHORT : '';
      return entryText(entry);
    }
    default:
      return entryText(entry);
  }
}

export function printProgress(entry: Entry): void {
  const text = progressText(entry);
  if (text) printNote(text);
}

export function resultOf(sessionId: string | null, outcome: PromptOutcome, signal: AbortSignal): RequestResult {
  const result = { kind: 'result', at: Date.now(), sessionId, ...outcome, usage: outcome.tokens } as const;
  if (outcome.status === 'completed') return { ...result, exitCode: EXIT.completed };
  if (!(signal.reason instanceof ExitError)) return { ...result, exitCode: EXIT.failed };
  const { message, exitCode } = signal.reason;
  return { ...result, error: [message, outcome.error].filter(Boolean).join('; '), exitCode };
}

/** For a command that ended without an outcome. */
export function resultOfError(sessionId: string | null, error: unknown): RequestResult {
  const exitCode = error instanceof ExitError ? error.exitCode : EXIT.failed;
  const isCutShort = exitCode === EXIT.timedOut || exitCode === EXIT.interrupted;
  const status = isCutShort ? 'cancelled' : 'failed';
  const nothing = {
    answer: '',
    truncated: false,
    requestId: null,
    runId: null,
    tokens: null,
    usage: null,
    cost: { usd: null, partial: false },
  };
  return { kind: 'result', at: Date.now(), sessionId, status, error: errorMessage(error), ...nothing, exitCode };
}

function endingText({ status, error, runId, requestId }: RequestResult): string {
  if (requestId === null || (runId === null && error)) return error;
  if (status === 'unknown') return error || 'the end of the run was not seen';
  const ending = status === 'exchange_limit' ? 'reached its limit of exchanges' : status;
  return error ? `run ${ending}: ${error}` : `run ${ending}`;
}

/** Says on stderr why a request did not complete, and prints its answer, or the whole result. */
export async function printResult(result: RequestResult, format: 'text' | 'json' | 'json-line'): Promise<number> {
  const { status, answer, truncated, exitCode } = result;
  if (status !== 'completed') printNote(inert(`simplex-hub: ${endingText(result)}`));
  if (result.cost.usd) printNote(`simplex-hub: the run cost ${formatSpend(result.cost)}`);
  if (truncated) printNote('simplex-hub: the worker shortened this answer');
  if (exitCode === EXIT.usage) return exitCode;
  const { isTTY } = process.stdout;
  if (format !== 'text') await printLines([jsonText(result, isTTY && format === 'json' ? 2 : 0)]);
  else if (answer) await printLines([(isTTY ? inert(answer) : answer).replace(/\n$/, '')]);
  return exitCode;
}
