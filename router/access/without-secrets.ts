import { isTrackedEnvelope, type ProcedureType, tracked } from '@trpc/server';
import type { Services } from '../../src/hub/wiring/services.ts';

async function* eachWithoutSecrets({ redactor }: Services, values: AsyncIterable<unknown>): AsyncIterable<unknown> {
  for await (const value of values) {
    yield isTrackedEnvelope(value) ? tracked(value[0], redactor.redact(value[1])) : redactor.redact(value);
  }
}

/** A call's result, or its error, as a token that is not an admin's gets it. */
export function withoutSecrets<Result extends { ok: true; data: unknown } | { ok: false; error: Error }>(
  hub: Services,
  result: Result,
  type: ProcedureType,
): Result {
  if (!result.ok) {
    result.error.message = hub.redactor.redact(result.error.message);
    return result;
  }
  const { data } = result;
  const isStream = type === 'subscription';
  return {
    ...result,
    data: isStream ? eachWithoutSecrets(hub, data as AsyncIterable<unknown>) : hub.redactor.redact(data),
  };
}
