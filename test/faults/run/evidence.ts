/** Stops every worker, and reads back all that the hub has stored. */
import { until } from '../../support/hub.ts';

async function auditOf(hub, type) {
  const records = [];
  let before;
  do {
    const page = await hub.api.approval.audit.query({ type, before });
    records.push(...page.records);
    before = page.next ?? undefined;
  } while (before !== undefined);
  return records.reverse();
}

async function sessionEvidence(hub, id, client) {
  const turns = [];
  for (let total = 1; turns.length < total; ) {
    // The worker may be just falling asleep.
    const page = await until(
      () => client.attempt(`history ${id}`, (api) => api.session.history.query({ id, start: turns.length })),
      `the conversation of ${id}`,
    );
    turns.push(...page.turns);
    total = page.turns.length > 0 ? page.total : 0;
  }
  await hub.api.session.stop.mutate({ id });
  const requests = [];
  for (const requestId of client.sent[id]) {
    requests.push(await hub.api.session.request.query({ id, requestId }).catch(() => ({ requestId, state: 'gone' })));
  }
  const checkpoints = await hub.api.changes.checkpoints.query({ id }).catch(() => []);
  return { turns, requests, checkpoints };
}

export async function gather({ hub, model, sessions, processes }, client) {
  const ids = Object.keys(sessions);
  const each = await Promise.all(ids.map(async (id) => [id, await sessionEvidence(hub, id, client)]));
  const logs = {};
  for (const [id, seen] of Object.entries(client.seen)) {
    await hub.session(id, ({ connected }) => !connected);
    const stored = await hub.entries(id);
    await until(() => seen.at(-1).cursor >= stored.at(-1).cursor, `the subscriber of ${id} to catch up`);
    const shown = [...seen];
    logs[id] = { shown, stored: (await hub.entries(id)).filter(({ cursor }) => cursor <= shown.at(-1).cursor) };
  }
  const [decisions, landings] = [await auditOf(hub, 'decision'), await auditOf(hub, 'landing')];
  await hub.stop();
  await until(() => processes().length === 0, 'every process to end', 20_000).catch(() => {});
  return { sessions: Object.fromEntries(each), logs, decisions, landings, ledger: model.ledger(), left: processes() };
}
