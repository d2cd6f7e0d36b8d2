import { type Accessor, createMemo, createSignal, onCleanup } from 'solid-js';
import { createStore, reconcile, unwrap } from 'solid-js/store';
import type { Approval } from '../../protocol/approvals.ts';
import type { Session, SessionChange } from '../../protocol/session.ts';
import { connect, errorCode } from '../../router/client/core.ts';
import type { Hub, HubInfo } from './context.tsx';

/** `hub` is there once the first state has come. `unreachable` means that a first attempt has failed. */
export type Link = { hub: Accessor<Hub | undefined>; unreachable: Accessor<boolean> };

function applyChange(sessions: Session[], change: SessionChange): Session[] {
  const replaced = new Set(
    change.type === 'changed' ? [...change.removed, ...change.sessions.map(({ id }) => id)] : [],
  );
  const kept = change.type === 'changed' ? sessions.filter(({ id }) => !replaced.has(id)) : [];
  return [...kept, ...change.sessions].sort((a, b) => b.createdAt - a.createdAt || (a.id < b.id ? -1 : 1));
}

/** Connects to the hub that served this page and mirrors its sessions and approvals, until the owner is disposed. */
export function createLink(token: string, onRefused: () => void): Link {
  const [state, setState] = createSignal<'connected' | 'disconnected'>();
  const [info, setInfo] = createSignal<HubInfo>();
  const [storageError, setStorageError] = createSignal<string | null>(null);
  const [sessions, setSessions] = createStore<Session[]>([]);
  const [approvals, setApprovals] = createStore<Approval[]>([]);
  const [arrived, setArrived] = createStore({ sessions: false, approvals: false });
  let disposed = false;

  function onError(error: unknown): void {
    if (!disposed && errorCode(error) === 'UNAUTHORIZED') onRefused();
  }

  const { client, close } = connect({
    url: new URL('.', location.href).href,
    token,
    onState(next) {
      if (disposed) return;
      setState(next);
      // A restarted hub may have other settings.
      if (next === 'connected') client.hub.info.query().then(setInfo, onError);
    },
  });

  const subscriptions = [
    client.session.onChange.subscribe(undefined, {
      onError,
      onData(change) {
        setSessions(reconcile(applyChange(unwrap(sessions), change)));
        setArrived('sessions', true);
      },
    }),
    client.approval.onChange.subscribe(undefined, {
      onError,
      onData(open) {
        setApprovals(reconcile(open.toSorted((a, b) => a.receivedAt - b.receivedAt)));
        setArrived('approvals', true);
      },
    }),
    client.hub.onStorageError.subscribe(undefined, { onError, onData: (data) => setStorageError(data.storageError) }),
  ];
  onCleanup(() => {
    disposed = true;
    for (const subscription of subscriptions) subscription.unsubscribe();
    close().catch(() => undefined);
  });

  const byId = createMemo(() => new Map(sessions.map((session) => [session.id, session])));
  const offline = createMemo(() => state() !== 'connected' && 'Reconnecting to the hub');
  return {
    unreachable: () => state() === 'disconnected',
    hub: createMemo((made: Hub | undefined) => {
      if (made) return made;
      const first = info();
      if (!first || !arrived.sessions || !arrived.approvals) return undefined;
      const current = (): HubInfo => ({ ...(info() ?? first), storageError: storageError() });
      return { client, token, info: current, sessions, session: (id) => byId().get(id), approvals, offline };
    }),
  };
}
