import type { Entry } from '../../../protocol/entries.ts';
import { asObject } from '../../../protocol/json.ts';
import { readCalls, readText } from '../../../protocol/read-events.ts';
import { entryText, inert } from '../entry-text.ts';
import { EXIT } from './flags.ts';

/** Prints a run's entries and works out how it ended. */
export class RunReport {
  /** Set once the run is over. */
  exitCode: number | undefined;
  /** The newest cursor printed. */
  cursor = 0;
  #answer = '';

  constructor(private readonly asJson: boolean) {}

  add(entry: Entry): void {
    this.cursor = entry.cursor;
    this.exitCode ??= exitCodeAfter(entry);
    const data = asObject(entry.kind === 'event' ? entry.data : undefined);
    const isResponse = entry.kind === 'event' && entry.event === 'model_response';
    const isAnswer = isResponse && readCalls(data.invokes).length === 0;
    if (isResponse) this.#answer = isAnswer ? readText(data.content) : '';
    if (entry.kind === 'answer' && this.#answer) this.#answer = readText(entry.content);

    const isQuiet = isAnswer || entry.kind === 'input' || (entry.kind === 'approval' && entry.state === 'asked');
    const text = isQuiet || data.status === 'completed' ? '' : entryText(entry);
    if (this.asJson) process.stdout.write(`${JSON.stringify(entry)}\n`);
    if (text && (!this.asJson || this.exitCode === EXIT.failed)) process.stderr.write(`${text}\n`);
  }

  printAnswer(): void {
    if (this.asJson || !this.#answer) return;
    process.stdout.write((process.stdout.isTTY ? inert(this.#answer) : this.#answer).replace(/\n?$/, '\n'));
  }
}

function exitCodeAfter(entry: Entry): number | undefined {
  if (entry.kind === 'process') return entry.state === 'failed' || entry.state === 'exited' ? EXIT.failed : undefined;
  if (entry.kind !== 'event') return undefined;
  const { status, durable } = asObject(entry.data);
  if (entry.event === 'run_finished') return status === 'completed' ? EXIT.completed : EXIT.failed;
  return entry.event === 'input_rejected' || (entry.event === 'error' && durable === false) ? EXIT.failed : undefined;
}
