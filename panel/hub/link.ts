import { type Accessor, createMemo, createSignal, onCleanup } from 'solid-js';
import { createStore, reconcile } from 'solid-js/store';
import type { Approval } from '../../protocol/approvals.ts';
import { grants } from '../../protocol/scopes.ts';
import { sessionName } from '../../protocol/session-name.ts';
import { connect, errorCode } from '../../router/client/core.ts';
import type { HubInfo, HubMirror } from './context.tsx';
import { createSessionMirror } from './session-mirror.ts';
import { sessionTitle } from './session-status.ts';
import { createSubscription } from './subscription.ts';

/** `hub` is there once the first state has come. `unreachable` means that a first attempt has failed. */
export type Link = { hub: Accessor<HubMirror | undefined>; unreachable: Accessor<boolean> };

/** Connects to the hub that served this page and mirrors its sessions and approvals, until the owner is disposed. */
export function createLink(token: string, onRefused: () => void): Link {
  const [state, setState] = createSignal<'connected' | 'disconnected'>();
  const [info, setInfo] = createSignal<HubInfo>();
  const [storageError, setStorageError] = createSignal<string | null>(null);
  const sessions = createSessionMirror();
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
  onCleanup(() => {
    disposed = true;
    close().catch(() => undefined);
  });

  const problems = [
    createSubscription(client.session.onChange, undefined, (change) => {
      sessions.apply(change);
      setArrived('sessions', true);
    }),
    createSubscription(client.approval.onChange, undefined, (open) => {
      setApprovals(reconcile(open.toSorted((a, b) => a.receivedAt - b.receivedAt)));
      setArrived('approvals', true);
    }),
    createSubscription(client.hub.onStorageError, undefined, (data) => setStorageError(data.storageError)),
  ];

  const isStale = (): boolean => problems.some((problem) => problem());
  const offline = createMemo(() => (state() !== 'connected' || isStale()) && 'Reconnecting to the hub');
  return {
    unreachable: () => state() === 'disconnected' || isStale(),
    hub: createMemo((made: HubMirror | undefined) => {
      if (made) return made;
      const first = info();
      if (!first || !arrived.sessions || !arrived.approvals) return undefined;
      const current = (): HubInfo => ({ ...(info() ?? first), storageError: storageError() });
      return {
        client,
        token,
        info: current,
        can: (scope) => grants(first.token.scope, scope),
        get sessions() {
          return sessions.list();
        },
        session: sessions.find,
        titleOf(id) {
          const session = sessions.find(id);
          return session ? sessionTitle(session) : sessionName(id);
        },
        approvals,
        offline,
      };
    }),
  };
}
