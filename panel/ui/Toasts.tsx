import { Toast, toaster } from '@kobalte/core/toast';
import X from 'lucide-solid/icons/x';
import type { JSX } from 'solid-js';
import { describeFailure } from '../hub/failure.ts';
import { IconButton } from './Button.tsx';
import { NoticeBox, type Tone } from './NoticeBox.tsx';
import './overlays.css';

export function toast(message: string, tone: Tone = 'neutral'): void {
  toaster.show((props) => (
    <Toast as="div" toastId={props.toastId} class="toast" priority={tone === 'failed' ? 'high' : 'low'}>
      <NoticeBox
        tone={tone}
        actions={
          <IconButton label="Dismiss" tip="" onClick={() => toaster.dismiss(props.toastId)}>
            <X />
          </IconButton>
        }
      >
        {message}
      </NoticeBox>
    </Toast>
  ));
}

/** Waits for an action and shows its failure, if any, as "Could not <what>: <cause>". */
export async function attempt(what: string, action: Promise<unknown>): Promise<void> {
  try {
    await action;
  } catch (error) {
    toast(`Could not ${what}: ${describeFailure(error)}`, 'failed');
  }
}

export function Toasts(): JSX.Element {
  return (
    <Toast.Region duration={8000} limit={3}>
      <Toast.List as="div" class="toasts" />
    </Toast.Region>
  );
}
