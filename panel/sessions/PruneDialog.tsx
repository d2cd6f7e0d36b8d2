import { createSignal, type JSX } from 'solid-js';
import { useHub } from '../hub/context.tsx';
import { formatBytes } from '../ui/bytes.ts';
import { SelectField } from '../ui/Field.tsx';
import { FormModal } from '../ui/Modal.tsx';
import { toast } from '../ui/Toasts.tsx';
import type { SessionDialogProps } from './actions.tsx';

const DAY_MS = 86_400_000;
const AGES: Record<string, string> = {
  90: 'Entries older than 90 days',
  30: 'Entries older than 30 days',
  7: 'Entries older than 7 days',
  1: 'Entries older than a day',
  0: 'All entries, except a run under way',
};

export default function PruneDialog(props: SessionDialogProps): JSX.Element {
  const hub = useHub();
  const { id } = props.session;
  const [days, setDays] = createSignal('30');

  async function prune(): Promise<void> {
    // "All" must not depend on this device's clock agreeing with the hub's.
    const olderThan = days() === '0' ? Number.MAX_SAFE_INTEGER : Date.now() - Number(days()) * DAY_MS;
    const { entries, freedBytes } = await hub.client.session.prune.mutate({ id, olderThan });
    const done = `Pruned ${entries === 1 ? 'one entry' : `${entries} entries`} and freed ${formatBytes(freedBytes)}.`;
    toast(entries > 0 ? done : 'No entry is that old.', 'neutral');
  }

  return (
    <FormModal
      title={`Prune ${hub.titleOf(id)}?`}
      submit="Prune"
      danger
      blocked={hub.offline()}
      onSubmit={prune}
      onClose={props.onClose}
    >
      <SelectField
        label="Remove"
        options={Object.keys(AGES).reverse()}
        describe={(option) => AGES[option] ?? option}
        value={days()}
        onValue={setDays}
      />
      <p class="muted">
        They leave the hub’s log, search and exports for good. The agent’s own memory of the conversation, the token
        totals and the audit trail stay.
      </p>
    </FormModal>
  );
}
