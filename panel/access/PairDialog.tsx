import { createSignal, type JSX, Match, Show, Switch } from 'solid-js';
import type { Pairing } from '../../protocol/tokens.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { createSubscription } from '../hub/subscription.ts';
import { CopyButton } from '../ui/CopyButton.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { createClock } from '../ui/time.ts';
import { QrCode } from './QrCode.tsx';
import { createTokenForm } from './token-form.tsx';
import './access.css';

export function PairDialog(props: ModalProps): JSX.Element {
  const hub = useHub();
  const now = createClock(1000);
  const form = createTokenForm({ name: 'Phone', scope: ['approve'] });
  const seenAt = new URL('.', location.href).href;
  const address = createQuery(() => hub.client.token.phoneAddress.query({ seenAt }));
  const [pairing, setPairing] = createSignal<Pairing>();
  const [isPaired, setPaired] = createSignal(false);
  createSubscription(hub.client.token.onChange, undefined, (all) =>
    setPaired(all.some(({ id }) => id === pairing()?.id)),
  );

  const minutesLeft = (): number => Math.ceil(((pairing()?.expiresAt ?? 0) - now()) / 60_000 - 0.05);
  const isDone = (): boolean => isPaired() || minutesLeft() > 0;
  const isUnreachable = (): boolean => address.value()?.url === null;

  async function submit(): Promise<'stay' | undefined> {
    if (isDone() || isUnreachable()) return undefined;
    setPairing(await hub.client.token.pair.mutate({ ...form.value(), seenAt }));
    return 'stay';
  }

  return (
    <FormModal
      title="Pair a phone"
      submit={isDone() || isUnreachable() ? 'Done' : pairing() ? 'Show a new code' : 'Show the code'}
      isDone={isDone() || isUnreachable()}
      blocked={!isDone() && hub.offline()}
      onSubmit={submit}
      onClose={props.onClose}
    >
      <Show when={!isPaired() && address.value()?.missing}>
        {(missing) => <NoticeBox tone="attention">{missing()}</NoticeBox>}
      </Show>
      <Switch>
        <Match when={isPaired()}>
          <NoticeBox role="status">
            {form.value().name} is paired. On the phone, choose “Turn on push” to get notifications.
          </NoticeBox>
        </Match>
        <Match when={pairing() && !isDone()}>
          <NoticeBox role="status">The code has expired unused.</NoticeBox>
        </Match>
        <Match when={pairing()?.url}>
          {(url) => (
            <>
              <QrCode text={url()} label="QR code of the pairing link" />
              <p>Scan this with the phone’s camera. It works once, within {minutesLeft()} min.</p>
              <div class="row">
                <code class="pairing-link grow small muted">{url()}</code>
                <CopyButton text={url()} label="Copy link" />
              </div>
            </>
          )}
        </Match>
        <Match when={!isUnreachable()}>
          <form.Fields />
        </Match>
      </Switch>
    </FormModal>
  );
}
