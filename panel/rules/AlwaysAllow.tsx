import ShieldCheck from 'lucide-solid/icons/shield-check';
import { type JSX, lazy, Show } from 'solid-js';
import type { Approval } from '../../protocol/approvals.ts';
import { usePanel } from '../context/panel.ts';
import { Button } from '../ui/Button.tsx';
import './rules.css';

const AlwaysAllowDialog = lazy(() => import('./AlwaysAllowDialog.tsx'));

/** A prompt's offer to turn it into rules. It only opens a dialog, so a stray click allows nothing. */
export function AlwaysAllow(props: { approval: Approval }): JSX.Element {
  const panel = usePanel();
  const names = (): string =>
    props.approval.suggestedRules.map(({ tool, commandPrefix, host }) => commandPrefix ?? host ?? tool).join(', ');

  function open(): void {
    // Copied, because the card may show another approval by the time the dialog is answered.
    const { id, sessionId, workspace, facts, suggestedRules } = props.approval;
    const isConfinable = facts?.confinable === true;
    const offer = {
      id,
      sessionId,
      workspace,
      isConfinable,
      suggestedRules: suggestedRules.map((rule) => ({ ...rule })),
    };
    panel.showDialog((dialog) => <AlwaysAllowDialog offer={offer} onClose={dialog.onClose} />);
  }

  return (
    <Show when={names()}>
      <Button class="always-allow" variant="ghost" size="sm" blocked={panel.hub.offline()} onClick={open}>
        <ShieldCheck />
        <span class="truncate">
          Always allow <code>{names()}</code>…
        </span>
      </Button>
    </Show>
  );
}
