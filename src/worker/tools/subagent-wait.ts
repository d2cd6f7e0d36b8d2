/** Waiting for subagents costs the hub a few small calls, where polling would cost the model a request each time. */
import { setTimeout as delay } from 'node:timers/promises';
import { asArray, asObject, asString, type JsonObject } from '../../../protocol/json.ts';
import type { Run } from '../engine/engine.ts';

const ROUTE = 'subagent/receive';
const FIRST_GAP_MS = 50;
const MAX_GAP_MS = 1000;

function isBusy({ lifecycle, active, requests }: JsonObject): boolean {
  if (lifecycle === 'preparing' || lifecycle === 'starting') return true;
  const isOpen = asArray(requests).some((request) => ['sent', 'admitted'].includes(asString(asObject(request).state)));
  return lifecycle === 'ready' && (active === true || isOpen);
}

async function busyAmong(run: Run, ids: string[]): Promise<string[]> {
  const states = await Promise.all(ids.map((id) => run.callHub(ROUTE, { subagent_id: id, limit: 1 })));
  return ids.filter((_, index) => isBusy(states[index] ?? {}));
}

/** Until one that was starting or working no longer is, or the user has something to say. True if time ran out. */
export async function waitForSubagents(run: Run, id: string | undefined, ms: number): Promise<boolean> {
  const deadline = Date.now() + ms;
  const listed = id === undefined ? asArray((await run.callHub(ROUTE, {})).subagents).map(asObject) : [];
  const live = listed.filter(({ lifecycle }) => lifecycle !== 'stopped').map((each) => asString(each.subagent_id));
  const awaited = await busyAmong(run, id === undefined ? live : [id]);
  for (let gap = FIRST_GAP_MS; awaited.length > 0 && !run.isSteered; gap = Math.min(gap * 2, MAX_GAP_MS)) {
    if (Date.now() >= deadline) return true;
    await delay(Math.min(gap, deadline - Date.now()), undefined, { signal: run.signal });
    // A hub that is restarting is no reason to stop waiting. The last look reports any lasting failure.
    const busy = await busyAmong(run, awaited).catch(() => awaited);
    if (busy.length < awaited.length) break;
  }
  return false;
}
