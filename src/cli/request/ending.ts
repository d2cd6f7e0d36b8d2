import { InvalidArgumentError } from 'commander';
import { onInterrupt } from '../common/interrupt.ts';

export const EXIT = { completed: 0, failed: 1, usage: 2, timedOut: 124, interrupted: 130 } as const;
export const EXIT_CODES_HELP = 'Exit codes: 0 completed, 1 failed, 2 bad usage, 124 timed out, 130 interrupted.';
const MAX_TIMEOUT_SECONDS = 2_000_000;

/** Ends a command with an exit code of its own. */
export class ExitError extends Error {
  constructor(
    message: string,
    readonly exitCode: number,
  ) {
    super(message);
  }
}

export function usageError(message: string): ExitError {
  return new ExitError(message, EXIT.usage);
}

export function seconds(text: string): number {
  const value = Number(text);
  if (!(value > 0 && value <= MAX_TIMEOUT_SECONDS))
    throw new InvalidArgumentError(`Give a number of seconds above 0, at most ${MAX_TIMEOUT_SECONDS}.`);
  return value;
}

/** What cuts a command short: Ctrl-C or `--timeout`. The signal's reason is an `ExitError`. */
export class Ending {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  /** What a second Ctrl-C does. */
  insist: () => void = () => process.exit(EXIT.interrupted);

  constructor() {
    onInterrupt(
      () => this.#controller.abort(new ExitError('interrupted', EXIT.interrupted)),
      () => this.insist(),
    );
  }

  startClock(timeout: number | undefined): void {
    if (timeout === undefined) return;
    const reason = new ExitError(`timed out after ${timeout} s`, EXIT.timedOut);
    setTimeout(() => this.#controller.abort(reason), timeout * 1000);
  }
}
