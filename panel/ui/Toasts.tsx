import X from 'lucide-solid/icons/x';
import { createEffect, createSignal, For, type JSX, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { describeFailure } from '../hub/failure.ts';
import { Button, IconButton } from './Button.tsx';
import { loadPopups, popups } from './load-popups.ts';
import { NoticeBox, type Tone } from './NoticeBox.tsx';
import './overlays.css';

const MAX_TOASTS = 3;

type ToastAction = { label: string; run: () => void };
type ToastMessage = { text: string; tone: Tone; action?: ToastAction };

/** Messages that the popups' code has not taken over. It may never come, if the hub is away. */
const [early, setEarly] = createSignal<ToastMessage[]>([]);

export function toast(text: string, tone: Tone = 'neutral', action?: ToastAction): void {
  loadPopups();
  setEarly((messages) => [...messages, { text, tone, action }].slice(-MAX_TOASTS));
}

/** Waits for an action and shows its failure, if any, as "Could not <what>: <cause>". */
export async function attempt(what: string, action: Promise<unknown>): Promise<void> {
  try {
    await action;
  } catch (error) {
    toast(`Could not ${what}: ${describeFailure(error)}`, 'failed');
  }
}

function ToastBox(props: { message: ToastMessage; onDismiss: () => void }): JSX.Element {
  function act(): void {
    props.message.action?.run();
    props.onDismiss();
  }
  return (
    <NoticeBox
      tone={props.message.tone}
      actions={
        <>
          <Show when={props.message.action}>
            <Button size="sm" onClick={act}>
              {props.message.action?.label}
            </Button>
          </Show>
          <IconButton label="Dismiss" tip="" onClick={props.onDismiss}>
            <X />
          </IconButton>
        </>
      }
    >
      {props.message.text}
    </NoticeBox>
  );
}

export function Toasts(): JSX.Element {
  createEffect(() => {
    const [loaded, messages] = [popups(), early()];
    if (!loaded || messages.length === 0) return;
    setEarly([]);
    for (const message of messages) {
      loaded.showToast(message.tone === 'failed', (dismiss) => <ToastBox message={message} onDismiss={dismiss} />);
    }
  });
  return (
    <>
      <Dynamic component={popups()?.ToastRegion} limit={MAX_TOASTS} />
      <Show when={!popups() && early().length > 0}>
        <div class="toasts" role="alert">
          <For each={early()}>
            {(message) => (
              <div class="toast">
                <ToastBox message={message} onDismiss={() => setEarly(early().filter((each) => each !== message))} />
              </div>
            )}
          </For>
        </div>
      </Show>
    </>
  );
}
