import { type Accessor, createEffect, createMemo, createSignal, on, untrack } from 'solid-js';
import type { RunOptions } from '../../protocol/content.ts';
import { asArray, asObject, asString } from '../../protocol/json.ts';
import type { Session } from '../../protocol/session.ts';
import type { SessionFeed } from '../feed/feed.ts';
import type { HubMirror } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { sessionKey } from '../hub/session-status.ts';
import { createStored } from '../hub/stored.ts';

export type ModelOptions = {
  /** What the connected worker offers, such as `model` and `reasoning_effort`. */
  groups: Accessor<{ name: string; options: string[] }[]>;
  error: Accessor<string | undefined>;
  selected: (name: string) => string | undefined;
  select: (name: string, value: string) => void;
  /** Sends a run payload with the selections, which reach a worker in no other way. */
  carry: (send: (options: RunOptions | undefined) => Promise<{ requestId: string }>) => Promise<string>;
};

type Selections = { workerId: string | null; values: Record<string, string> };

/** Choices and selections belong to one worker process: a new worker starts from its own configuration. */
export function createModelOptions(hub: HubMirror, session: Session, feed: SessionFeed): ModelOptions {
  const workerId = createMemo(() => (session.identity.state === 'live' ? session.identity.workerId : null));
  const [stored, store] = createStored<Selections | undefined>(`model:${sessionKey(session)}`, undefined);
  const [lastRequestId, setLastRequestId] = createSignal<string>();
  let refresh = false;

  const query = createQuery(() => {
    const askedOf = workerId();
    if (!askedOf) return undefined;
    const asked = hub.client.session.options.query({ id: session.id, refresh });
    refresh = false;
    return asked.then((options) => ({ askedOf, model: asObject(options.model) }));
  });

  const model = (): Record<string, unknown> => {
    const answer = query.value();
    return answer?.askedOf === session.identity.workerId ? answer.model : {};
  };
  const values = (): Record<string, string> => {
    const selections = stored();
    return selections?.workerId === session.identity.workerId ? selections.values : {};
  };

  createEffect(() => {
    const rejection = feed.rejection();
    if (rejection?.code !== 'invalid_options' || rejection.requestId !== lastRequestId()) return;
    setLastRequestId(undefined);
    store(undefined);
    refresh = true;
    untrack(query.reload);
  });

  // An input from another browser or a script may have changed what the worker uses now.
  const admitted = createMemo(() => session.requests.findLast(({ state }) => state === 'admitted')?.requestId);
  createEffect(on(admitted, (requestId) => requestId !== lastRequestId() && query.reload(), { defer: true }));

  return {
    groups: createMemo(() =>
      asArray(model().available)
        .map(asObject)
        .map((group) => ({ name: asString(group.name), options: asArray(group.options).map(asString).filter(Boolean) }))
        .filter((group) => group.name && group.options.length > 0),
    ),
    error: query.error,
    selected: (name) => asString(values()[name]) || asString(asObject(model().current)[name]) || undefined,
    select: (name, value) => store({ workerId: session.identity.workerId, values: { ...values(), [name]: value } }),
    async carry(send) {
      const { requestId } = await send(Object.keys(values()).length > 0 ? { model: values() } : undefined);
      return setLastRequestId(requestId);
    },
  };
}
