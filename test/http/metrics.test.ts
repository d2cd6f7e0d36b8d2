import { expect, test } from 'vitest';
import { statusOf } from '../support/http.ts';
import { startHub } from '../support/hub.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';

test('health is open to anyone, and metrics need the token and follow what happens', async () => {
  await using hub = await startHub();
  expect(await statusOf(`${hub.url}healthz`, { Host: 'some.probe' })).toBe(200);
  expect(await statusOf(`${hub.url}metrics`)).toBe(401);
  await (await ScriptedWorker.create(hub, 's')).confirm();
  await hub.approval('s');
  const text = await (await fetch(`${hub.url}metrics`, { headers: { authorization: `Bearer ${hub.token}` } })).text();
  for (const line of text.trimEnd().split('\n')) expect(line).toMatch(/^(# (HELP|TYPE) \w+ .+|\w+ [\d.]+)$/);
  expect(text).toMatch(
    /\nsimplex_workers_connected 1\n[\s\S]*\nsimplex_approvals_open 1\n[\s\S]*\nsimplex_entries_total 3\n/,
  );
});
