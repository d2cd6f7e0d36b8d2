import { createTRPCClient, type Operation, type TRPCClient, TRPCClientError, type TRPCLink } from '@trpc/client';
import { callTRPCProcedure, getTRPCErrorFromUnknown, getTRPCErrorShape, isTrackedEnvelope } from '@trpc/server';
import { observable } from '@trpc/server/observable';
import type { Services } from '../src/hub/wiring/services.ts';
import { type AppRouter, appRouter } from './app.ts';
import { contextOf } from './caller.ts';
import type { Context } from './trpc.ts';

/** A call's one result, or each value of a subscription, as a socket would give them. */
async function* resultsOf(ctx: Context, { path, type, input }: Operation, signal: AbortSignal): AsyncIterable<unknown> {
  const getRawInput = async (): Promise<unknown> => input;
  const result = await callTRPCProcedure({ router: appRouter, ctx, path, type, getRawInput, signal, batchIndex: 0 });
  if (type !== 'subscription') return yield result;
  for await (const value of result) yield isTrackedEnvelope(value) ? { id: value[0], data: value[1] } : value;
}

/** tRPC's own local link retries a failed subscription without a pause, which a damaged database makes endless. */
function localLink(ctx: Context): TRPCLink<AppRouter> {
  return () =>
    ({ op }) =>
      observable((observer) => {
        const left = new AbortController();
        const relay = async (): Promise<void> => {
          for await (const data of resultsOf(ctx, op, left.signal)) observer.next({ result: { data } });
          observer.complete();
        };
        relay().catch((cause: unknown) => {
          const error = getTRPCErrorFromUnknown(cause);
          const shape = getTRPCErrorShape({ ...op, config: appRouter._def._config, ctx, error });
          observer.error(TRPCClientError.from({ error: shape }));
        });
        return () => left.abort();
      });
}

/** The typed client, for a hub in this process. */
export function createLocalClient(hub: Services): TRPCClient<AppRouter> {
  return createTRPCClient<AppRouter>({ links: [localLink(contextOf(hub, hub.access.owner))] });
}
