import { createSignal, type JSX } from 'solid-js';
import type { Session } from '../../../protocol/session.ts';
import { useHub } from '../../hub/context.tsx';
import { May } from '../../hub/May.tsx';
import { Button } from '../../ui/Button.tsx';
import { attempt, toast } from '../../ui/Toasts.tsx';

export function whileWorking({ status }: Session): string | false {
  return status === 'working' && 'Wait for the run to end, or cancel it';
}

/** Brings the base into the checkout, and hands the agent any conflict or failed check. */
export function UpdateButton(props: { session: Session; children: JSX.Element }): JSX.Element {
  const hub = useHub();
  const [isBusy, setBusy] = createSignal(false);

  async function update(): Promise<void> {
    const { id, checkout } = props.session;
    const { requestId } = await hub.client.changes.update.mutate({ id });
    toast(
      requestId ? 'The agent has been told. Land once it is done.' : `The task is up to date with ${checkout?.base}.`,
    );
  }

  async function onClick({ currentTarget }: MouseEvent): Promise<void> {
    // The button goes with the failure that it mends.
    const around =
      (currentTarget as Element).closest<HTMLElement>('.page-scroll') ??
      document.querySelector<HTMLElement>('.changes-bar');
    around?.focus({ preventScroll: true });
    setBusy(true);
    await attempt('update the task', update());
    setBusy(false);
  }

  return (
    <May scope="admin">
      <Button
        size="sm"
        blocked={hub.offline() || whileWorking(props.session) || (isBusy() && 'Updating')}
        onClick={onClick}
      >
        {props.children}
      </Button>
    </May>
  );
}
