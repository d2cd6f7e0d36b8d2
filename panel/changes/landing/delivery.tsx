import GitMerge from 'lucide-solid/icons/git-merge';
import Upload from 'lucide-solid/icons/upload';
import { type Component, createSignal, type JSX, Show } from 'solid-js';
import type { LandingState, PushResult } from '../../../protocol/changes.ts';
import type { Session } from '../../../protocol/session.ts';
import { useHub } from '../../hub/context.tsx';
import { createSubscription } from '../../hub/subscription.ts';
import { Button } from '../../ui/Button.tsx';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { LandDialog } from './LandDialog.tsx';
import { LandingNotice } from './LandingNotice.tsx';
import { OverlapNotices } from './OverlapNotices.tsx';
import { PushDialog, PushedNotice } from './PushDialog.tsx';
import { whileWorking } from './UpdateButton.tsx';

/** The parts of the pane that bring a checkout's work back. */
export function createDelivery(session: Session): { Notices: Component; Buttons: Component } {
  const hub = useHub();
  const [state, setState] = createSignal<LandingState>();
  const [pushed, setPushed] = createSignal<PushResult>();
  const [dialog, setDialog] = createSignal<'land' | 'push'>();
  const problem = createSubscription(hub.client.changes.onLanding, { id: session.id }, (now) => setState(now));
  const close = (): void => setDialog(undefined);

  function blocked(): string | false {
    if (state()?.underWay) return 'A landing is under way';
    return hub.offline() || (!session.changes?.files && 'The task has no changes');
  }

  const Notices = (): JSX.Element => (
    <>
      <Show when={problem()}>
        <NoticeBox tone="failed">Landings cannot be followed, and the panel keeps trying: {problem()}</NoticeBox>
      </Show>
      <LandingNotice session={session} state={state()} />
      <Show when={pushed()}>{(result) => <PushedNotice pushed={result()} />}</Show>
      <OverlapNotices session={session} withoutBase={state()?.last?.result.status === 'conflict'} />
    </>
  );

  const Buttons = (): JSX.Element => (
    <>
      <Button size="sm" blocked={blocked()} onClick={() => setDialog('push')}>
        <Upload />
        Push…
      </Button>
      <Button
        size="sm"
        variant="primary"
        blocked={blocked() || whileWorking(session)}
        onClick={() => setDialog('land')}
      >
        <GitMerge />
        Land…
      </Button>
      <Show when={dialog() === 'land'}>
        <LandDialog session={session} onClose={close} />
      </Show>
      <Show when={dialog() === 'push'}>
        <PushDialog session={session} onPushed={setPushed} onClose={close} />
      </Show>
    </>
  );

  return { Notices, Buttons };
}
