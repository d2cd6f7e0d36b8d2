import { type Accessor, createMemo, untrack } from 'solid-js';
import { asString } from '../../protocol/json.ts';
import type { Session } from '../../protocol/session.ts';
import type { OptionCategory, SlashCommand } from '../../protocol/worker-data.ts';
import type { SessionFeed } from '../feed/feed.ts';
import type { HubMirror } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { isAwake } from '../hub/session-status.ts';
import { attempt } from '../ui/Toasts.tsx';

export type OfferedModels = {
  /** What the worker offers, such as `model` and `reasoning_effort`. */
  groups: Accessor<OptionCategory['available']>;
  commands: Accessor<SlashCommand[]>;
  /** Another agent that sleeps cannot say whether it has any. */
  mayHaveModes: Accessor<boolean>;
  /** Why there are no groups. */
  absence: Accessor<string>;
  selected: (name: string) => string | undefined;
  select: (name: string, value: string) => void;
  /** Asks again, and wakes a sleeping worker for it. */
  ask: () => void;
};

/** The choices are the worker's to offer, and the selections are the session's. */
export function createModelChoices(hub: HubMirror, session: Session, feed: SessionFeed): OfferedModels {
  const { id } = session;
  const workerId = createMemo(() => (isAwake(session) && session.worker ? session.identity.workerId : null));
  const canWake = (): boolean => session.status === 'asleep' && session.process !== null;
  /** An agent may announce its commands or change its mode unasked. */
  const lastReport = createMemo(
    (known: number) =>
      feed.entries().findLast((entry) => entry.kind === 'event' && entry.event === 'options')?.cursor ?? known,
    0,
  );
  let isWanted = false;

  const query = createQuery(() => {
    lastReport();
    const askedOf = workerId();
    const wakes = isWanted && untrack(canWake);
    isWanted = false;
    if (session.parent || !(askedOf || wakes)) return undefined;
    return hub.client.session.options.query({ id }).then(({ model, commands }) => ({ askedOf, model, commands }));
  });

  function offered(): OptionCategory | undefined {
    const answer = query.value();
    return workerId() && answer?.askedOf === workerId() ? answer.model : undefined;
  }

  function usable(): OptionCategory['available'] {
    return offered()?.available.filter(({ name, options }) => name && options.length > 0) ?? [];
  }

  function absence(): string {
    if (offered()) return 'This agent offers no choices here.';
    const isComing = workerId() || canWake() || session.status === 'starting';
    return isComing ? (query.error() ?? 'Loading the choices…') : 'Choices appear once the agent has started.';
  }

  return {
    // An equal answer keeps the items of an open menu in place.
    groups: createMemo(usable, [], { equals: (first, second) => JSON.stringify(first) === JSON.stringify(second) }),
    commands: () => ((hub.can('admin') || !session.spec.acp) && query.value()?.commands) || [],
    mayHaveModes: () => session.spec.acp !== undefined && !offered() && session.process !== null,
    absence,
    selected(name) {
      const configured = name === 'model' ? session.spec.model : undefined;
      return asString(session.modelOptions[name] ?? offered()?.current[name]) || configured;
    },
    select(name, value) {
      const modelOptions = { ...session.modelOptions, [name]: value };
      void attempt('choose the model', hub.client.session.update.mutate({ id, modelOptions }));
    },
    ask() {
      isWanted = true;
      query.reload();
    },
  };
}
