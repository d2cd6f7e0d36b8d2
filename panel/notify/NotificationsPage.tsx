import Smartphone from 'lucide-solid/icons/smartphone';
import { For, type JSX, Show } from 'solid-js';
import { createStore, reconcile } from 'solid-js/store';
import type { DeviceView } from '../../protocol/notifications.ts';
import { PairDialog } from '../access/PairDialog.tsx';
import { usePanel } from '../context/panel.ts';
import { createSubscription } from '../hub/subscription.ts';
import { PageHeader } from '../page/PageHeader.tsx';
import { createArming } from '../ui/arming.ts';
import { Button } from '../ui/Button.tsx';
import { StaleNotice } from '../ui/StaleNotice.tsx';
import { attempt } from '../ui/Toasts.tsx';
import { ChannelRow, TestButton } from './ChannelRow.tsx';
import { ThisDevice } from './ThisDevice.tsx';
import { WebhookList } from './WebhookList.tsx';
import '../ui/list-page.css';
import './notify.css';

function OtherDevices(props: { devices: DeviceView[] }): JSX.Element {
  const { hub, showDialog } = usePanel();
  // A double click must not remove the device that moves up.
  const armed = createArming(() => props.devices.length);
  return (
    <section class="stack" aria-labelledby="other-devices">
      <div class="section-head row">
        <h2 id="other-devices" class="grow">
          Other devices
        </h2>
        <Show when={hub.can('admin')}>
          <Button size="sm" blocked={hub.offline()} onClick={() => showDialog(PairDialog)}>
            <Smartphone />
            Pair a phone
          </Button>
        </Show>
      </div>
      <Show when={props.devices.length > 0} fallback={<p class="muted">A phone appears here once it turns push on.</p>}>
        <ul class="list" aria-label="Other devices">
          <For each={props.devices}>
            {(device) => (
              <ChannelRow channel={device} icon={<Smartphone />}>
                <TestButton name={device.name} send={() => hub.client.push.test.mutate({ id: device.id })} />
                <Button
                  size="sm"
                  aria-label={`Stop notifying ${device.name}`}
                  tip="It stays signed in"
                  blocked={hub.offline() || (!armed() && 'One moment')}
                  onClick={() => attempt('remove the device', hub.client.push.unsubscribe.mutate({ id: device.id }))}
                >
                  Stop notifying
                </Button>
              </ChannelRow>
            )}
          </For>
        </ul>
      </Show>
    </section>
  );
}

export default function NotificationsPage(): JSX.Element {
  const { hub, notifications } = usePanel();
  const [state, setState] = createStore<{ devices?: DeviceView[] }>({});
  const problem = createSubscription(hub.client.push.onChange, undefined, (all) => setState('devices', reconcile(all)));
  const others = (): DeviceView[] => state.devices?.filter(({ id }) => id !== notifications.deviceId()) ?? [];
  return (
    <>
      <PageHeader title="Notifications" />
      <div class="page-scroll">
        <div class="list-page column notify-page">
          <StaleNotice subject="This page is" problem={problem()} />
          <Show when={state.devices}>
            {(devices) => <ThisDevice device={devices().find(({ id }) => id === notifications.deviceId())} />}
          </Show>
          <Show when={hub.can('admin') || others().length > 0}>
            <OtherDevices devices={others()} />
          </Show>
          <Show when={hub.can('admin')}>
            <WebhookList />
          </Show>
        </div>
      </div>
    </>
  );
}
