import { test } from 'vitest';
import { expectState, send, usePanel } from '../support/panel.ts';

const panel = usePanel({ settings: { limits: { maxWorkers: 1 }, worker: { sleepAfterMs: 0 } } });

test('a task that waits for a worker says its place in line, until it has one', async () => {
  const { hub } = panel;
  await hub.startSession('first');
  await hub.api.session.create.mutate({ id: 'second', spec: { model: 'mock-text' } });
  const page = await panel.open('#/s/second');
  await send(page, 'Hello');
  const notice = page.getByText('This task waits for a free agent, and is next');
  await notice.waitFor();
  await hub.api.session.stop.mutate({ id: 'first' });
  await notice.waitFor({ state: 'detached' });
  await expectState(page, 'Ready');
});
