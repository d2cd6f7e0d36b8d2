import { addAbortListener } from 'node:events';

/** Waits for `event`, for at most `ms` and until `signal` aborts. */
export async function waitFor(event: Promise<unknown>, ms: number, signal: AbortSignal): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, ms);
  using _ = addAbortListener(signal, () => resolve());
  await Promise.race([event, promise]);
  clearTimeout(timer);
}

/** Stops waiting when `signal` aborts. The work itself goes on. */
export async function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  const aborted = Promise.withResolvers<never>();
  using _ = addAbortListener(signal, () => aborted.reject(new Error('it had not finished')));
  return await Promise.race([work, aborted.promise]);
}
