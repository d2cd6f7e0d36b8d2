import { createSignal, type JSX, Show } from 'solid-js';
import type { DeliveryResult, DeviceView, WebhookView } from '../../protocol/notifications.ts';
import { useHub } from '../hub/context.tsx';
import { Button } from '../ui/Button.tsx';
import { attempt, toast } from '../ui/Toasts.tsx';
import { formatMoment } from '../ui/time.ts';
import { EVENT_WORDS } from './NoticeChoices.tsx';

export function TestButton(props: { name: string; send: () => Promise<DeliveryResult> }): JSX.Element {
  const hub = useHub();
  const [busy, setBusy] = createSignal(false);
  async function test(): Promise<void> {
    setBusy(true);
    const { ok, detail } = await props.send().finally(() => setBusy(false));
    toast(ok ? `The test for ${props.name} was accepted.` : `The test failed: ${detail}.`, ok ? 'neutral' : 'failed');
  }
  return (
    <Button
      size="sm"
      aria-label={`Test ${props.name}`}
      blocked={hub.offline() || (busy() && 'Waiting for the answer')}
      onClick={() => attempt('send the test', test())}
    >
      Test
    </Button>
  );
}

export function LastDelivery(props: { channel: DeviceView | WebhookView }): JSX.Element {
  return (
    <p class="small muted">
      <Show when={props.channel.lastDelivery} fallback="Nothing sent yet">
        {(last) => (
          <>
            <Show when={!last().ok} fallback="Last delivered">
              <span class="badge" data-tone="failed">
                Failing
              </span>{' '}
              {last().detail},
            </Show>{' '}
            on {formatMoment(last().at)}
          </>
        )}
      </Show>
      {props.channel.waiting > 0 && ` · ${props.channel.waiting} waiting`}
    </p>
  );
}

/** A device or a webhook. `children` are its buttons. */
export function ChannelRow(props: {
  channel: DeviceView | WebhookView;
  icon: JSX.Element;
  kind?: string;
  children: JSX.Element;
}): JSX.Element {
  const { channel } = props;
  const events = (): string => channel.events.map((event) => EVENT_WORDS[event]).join(', ') || 'Paused';
  const facts = (): unknown[] => [props.kind, channel.origin, events(), channel.details && 'With details'];
  return (
    <li class="list-row channel-row">
      {props.icon}
      <div class="grow">
        <strong>{channel.name}</strong>
        <p class="muted small">{facts().filter(Boolean).join(' · ')}</p>
        <LastDelivery channel={channel} />
      </div>
      <div class="row">{props.children}</div>
    </li>
  );
}
