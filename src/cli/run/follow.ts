import type { Entry } from '../../../protocol/entries.ts';
import { readResponseReport } from '../../../protocol/events.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import { readCalls, readText } from '../../../protocol/read-events.ts';
import { entryText, inert } from '../common/entry-text.ts';
import { printLines, printNote } from '../common/output.ts';
import { EXIT } from './flags.ts';

/** Prints a run's entries and works out how it ended. */
export class RunReport {
  /** Set once the run is over. */
  exitCode: number | undefined;
  /** The newest cursor printed. */
  cursor = 0;
  #answer = '';
  /** The answer's commit sequence, while only its start is known. */
  #shortened: string | null = null;
  #printed: Promise<unknown> = Promise.resolve();
  #outputError: unknown;

  constructor(private readonly asJson: boolean) {}

  add(entry: Entry): void {
    this.cursor = entry.cursor;
    this.exitCode ??= exitCodeAfter(entry);
    const data = asObject(entry.kind === 'event' ? entry.data : undefined);
    const isResponse = entry.kind === 'event' && entry.event === 'model_response';
    const isAnswer = isResponse && readCalls(data.invokes).length === 0;
    if (isResponse) {
      this.#answer = isAnswer ? readText(data.content) : '';
      const commit = asString(data.commit_sequence) || asString(asObject(data.answer_source).commit_sequence);
      this.#shortened = isAnswer && readResponseReport(data).shortened ? commit : null;
    }
    // The whole text of an earlier response can arrive after the answer.
    if (entry.kind === 'answer' && entry.commitSequence === this.#shortened) {
      this.#answer = readText(entry.content);
      this.#shortened = null;
    }

    const isQuiet = isAnswer || entry.kind === 'input' || (entry.kind === 'approval' && entry.state === 'asked');
    const isCutShort = entry.kind === 'process' && this.exitCode === EXIT.failed && !entry.error;
    const said = isCutShort ? `the worker ${entry.state} before the run ended` : entryText(entry);
    const text = isQuiet || data.status === 'completed' ? '' : said;
    if (this.asJson) this.#print(JSON.stringify(entry));
    if (text && (!this.asJson || this.exitCode === EXIT.failed)) printNote(text);
  }

  /** Prints the answer, and throws if any output was lost, as on a full disk. */
  async finish(): Promise<void> {
    const answer = process.stdout.isTTY ? inert(this.#answer) : this.#answer;
    if (this.#shortened !== null) printNote('simplex-hub: the worker shortened this answer');
    if (answer && !this.asJson) this.#print(answer.replace(/\n$/, ''));
    await this.#printed;
    if (this.#outputError) throw this.#outputError;
  }

  /** Does not wait, so that a stalled reader cannot hold off a timeout. */
  #print(line: string): void {
    this.#printed = printLines([line]).catch((error: unknown) => {
      this.#outputError ??= error;
    });
  }
}

function exitCodeAfter(entry: Entry): number | undefined {
  if (entry.kind === 'process') return ['failed', 'exited', 'stopped'].includes(entry.state) ? EXIT.failed : undefined;
  if (entry.kind !== 'event') return undefined;
  const { status, durable } = asObject(entry.data);
  if (entry.event === 'run_finished') return status === 'completed' ? EXIT.completed : EXIT.failed;
  return entry.event === 'input_rejected' || (entry.event === 'error' && durable === false) ? EXIT.failed : undefined;
}
