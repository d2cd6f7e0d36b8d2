import { createSignal, type JSX, Show } from 'solid-js';
import { type DeviceView, NOTICE_EVENTS } from '../../protocol/notifications.ts';
import { usePanel } from '../context/panel.ts';
import { mustBeInstalled, turnOffPush, turnOnPush, whyNoPush } from '../push/push.ts';
import { Button } from '../ui/Button.tsx';
import { CheckField } from '../ui/CheckField.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { attempt, toast } from '../ui/Toasts.tsx';
import { LastDelivery, TestButton } from './ChannelRow.tsx';
import { type Choices, NoticeChoices } from './NoticeChoices.tsx';

/** The panel token is shared by many browsers, which its name would not tell apart. */
function browserName(): string {
  const found = (names: RegExp): string | undefined => names.exec(navigator.userAgent)?.[0];
  const browser = found(/Firefox|Edg/)?.replace('Edg', 'Edge') ?? found(/Chrome|Safari/) ?? 'Browser';
  return [browser, found(/Android/) ?? found(/iPhone|iPad|Mac|Windows|Linux/)].filter(Boolean).join(' on ');
}

export function ThisDevice(props: { device: DeviceView | undefined }): JSX.Element {
  const { hub, notifications } = usePanel();
  const [busy, setBusy] = createSignal(false);
  /** What was just chosen, until the hub has it. */
  const [wanted, setWanted] = createSignal<Choices>();
  let saving = Promise.resolve();
  const blocked = (): string | false => hub.offline() || (busy() && 'One moment');
  const detailsHint = (): string =>
    `They can show on a locked screen.${hub.can('approve') ? ' A short command then shows whole, with an Approve button.' : ''}`;

  async function save(choices: Choices): Promise<void> {
    notifications.setDeviceId(await turnOnPush(hub, { ...choices, name: hub.info().token.name ?? browserName() }));
  }

  function change(choices: Choices): void {
    setWanted(choices);
    saving = saving
      .then(() => attempt('save that', save(choices)))
      .then(() => void (wanted() === choices && setWanted()));
  }

  async function turn(isOn: boolean): Promise<void> {
    setBusy(true);
    const off = (): Promise<void> => turnOffPush().then(() => notifications.setDeviceId(undefined));
    const work = isOn ? save({ events: [...NOTICE_EVENTS], details: false }) : off();
    await attempt(`turn push ${isOn ? 'on' : 'off'}`, work);
    setBusy(false);
  }

  async function chooseInTab(isOn: boolean): Promise<void> {
    const isAllowed = isOn && (await Notification.requestPermission()) === 'granted';
    notifications.setInTab(isAllowed);
    if (isOn && !isAllowed) toast('The browser blocks notifications from this page. Allow them in its site settings.');
  }

  return (
    <section class="stack" aria-labelledby="this-device">
      <div class="section-head row">
        <h2 id="this-device" class="grow">
          This device
        </h2>
        <Show when={props.device}>
          {(device) => <TestButton name="this device" send={() => hub.client.push.test.mutate({ id: device().id })} />}
        </Show>
        <Show when={!whyNoPush()}>
          <Button
            size="sm"
            variant={props.device ? 'secondary' : 'primary'}
            blocked={blocked()}
            onClick={() => turn(!props.device)}
          >
            Turn {props.device ? 'off' : 'on'} push
          </Button>
        </Show>
      </div>
      <p class="muted">
        Push tells you that a task needs you, has finished or has failed, also with the panel closed. Nothing is sent
        while you are looking at that task.
      </p>
      <Show when={whyNoPush()}>
        <NoticeBox actions={mustBeInstalled() && hub.token && <CopyButton text={hub.token} label="Copy token" />}>
          {whyNoPush()}
          {mustBeInstalled() && ' That app has a sign-in of its own: copy this device’s token now, and paste it there.'}
        </NoticeBox>
      </Show>
      <Show when={props.device}>
        {(device) => (
          <>
            <NoticeChoices value={wanted() ?? device()} detailsHint={detailsHint()} onChange={change} />
            <LastDelivery channel={device()} />
          </>
        )}
      </Show>
      <Show when={!props.device && 'Notification' in window && isSecureContext && !matchMedia('(hover: none)').matches}>
        <CheckField
          hint="Instead of push. It needs no push service, and works only while the panel is open."
          checked={notifications.inTab()}
          onChecked={chooseInTab}
        >
          Announce approvals from an open tab
        </CheckField>
      </Show>
    </section>
  );
}
