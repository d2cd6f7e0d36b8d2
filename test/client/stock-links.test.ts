import { createTRPCClient, createWSClient, httpBatchLink, wsLink } from '@trpc/client';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startHub, until } from '../support/hub.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

test('each call of a batch gets its own result, and a wrong token a readable error', async () => {
  const batching = (token) =>
    createTRPCClient({
      links: [httpBatchLink({ url: `${hub.url}trpc`, headers: { authorization: `Bearer ${token}` } })],
    });
  const { session } = batching(hub.token);
  expect(await Promise.allSettled([session.list.query(), session.get.query({ id: 'absent' })])).toMatchObject([
    { status: 'fulfilled' },
    { reason: { data: { code: 'NOT_FOUND' } } },
  ]);
  await expect(batching('wrong').session.list.query()).rejects.toMatchObject({ data: { code: 'UNAUTHORIZED' } });
});

test.each(['onEvents', 'onStream', 'onLogs'])('%s ends when its session is deleted', async (id) => {
  const socket = createWSClient({ url: `${hub.url.replace('http', 'ws')}trpc?token=${hub.token}` });
  onTestFinished(() => socket.close());
  const { session } = createTRPCClient({ links: [wsLink({ client: socket })] });
  await session.create.mutate({ id });
  const seen = [];
  session[id].subscribe({ id }, { onStarted: () => seen.push('started'), onComplete: () => seen.push('ended') });
  await until(() => seen.length);
  await session.delete.mutate({ id });
  await expect.poll(() => seen).toEqual(['started', 'ended']);
});
