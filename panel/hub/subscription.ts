import { type Accessor, createSignal, onCleanup } from 'solid-js';
import { errorMessage } from '../../protocol/text.ts';
import { errorCode } from '../../router/client/core.ts';

export const RESUBSCRIBE_MS = 2000;

type Handlers<Value> = { onData(value: Value): void; onError(error: unknown): void };
type Procedure<Input, Value> = {
  subscribe(input: Input, handlers: Handlers<Value>): { unsubscribe(): void };
  /** Unused, but the only one of tRPC's overloads from which `Value` can be inferred. */
  subscribe(input: Input): AsyncIterable<Value>;
};

/**
 * Follows a subscription that starts with the current state, until the calling owner ends. The client resumes after a
 * lost socket by itself, but not after the hub has failed a subscription: this asks again, and says why meanwhile.
 */
export function createSubscription<Input, Value>(
  procedure: Procedure<Input, Value>,
  input: NoInfer<Input>,
  onData: (value: Value) => void,
): Accessor<string | undefined> {
  const [problem, setProblem] = createSignal<string>();
  let current: { unsubscribe(): void } | undefined;
  let retry: ReturnType<typeof setTimeout> | undefined;

  function stop(): void {
    clearTimeout(retry);
    current?.unsubscribe();
  }

  function subscribe(): void {
    stop();
    current = procedure.subscribe(input, {
      onData(value) {
        setProblem(undefined);
        onData(value);
      },
      onError(error) {
        // The link answers a refused token by signing out.
        if (errorCode(error) === 'UNAUTHORIZED') return;
        setProblem(errorMessage(error));
        retry = setTimeout(subscribe, RESUBSCRIBE_MS);
      },
    });
  }

  subscribe();
  onCleanup(stop);
  return problem;
}
