import { createTRPCClient, httpLink } from '@trpc/client';
import { onTestFinished } from 'vitest';
import { connect, errorCode } from '../../router/client/core.ts';

/** The typed clients of whoever holds this token: `api` over HTTP, and `connect()` over a socket. */
export function holderOf(hub, token) {
  const headers = { authorization: `Bearer ${token}` };
  return {
    token,
    headers,
    api: createTRPCClient({ links: [httpLink({ url: `${hub.url}trpc`, headers, methodOverride: 'POST' })] }),
    connect() {
      const { client, close } = connect({ url: hub.url, token });
      onTestFinished(() => close().catch(() => {}));
      return client;
    },
  };
}

export async function newHolder(hub, scope, more = {}) {
  const { id, token } = await hub.api.token.create.mutate({ name: [scope].flat().join('+'), scope, ...more });
  return { id, ...holderOf(hub, token) };
}

/** `OK`, or the code with which the call failed. */
export const codeOf = (call) => call.then(() => 'OK', errorCode);

/** Resolves with a subscription's first value, and leaves it open. `values` collects all. */
export function follow(procedure, input = undefined) {
  const values = [];
  return new Promise((resolve, reject) => {
    const subscription = procedure.subscribe(input, {
      onData(value) {
        values.push(value);
        resolve({ values, end: () => subscription.unsubscribe() });
      },
      onError: reject,
    });
  });
}
