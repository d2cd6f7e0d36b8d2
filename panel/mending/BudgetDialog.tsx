import { createSignal, type JSX } from 'solid-js';
import { formatSpend } from '../../protocol/model-use.ts';
import { useHub } from '../hub/context.tsx';
import type { SessionDialogProps } from '../sessions/actions.tsx';
import { stepAfterMending } from '../sessions/next-step.ts';
import { TextField } from '../ui/Field.tsx';
import { FormModal } from '../ui/Modal.tsx';

export default function BudgetDialog(props: SessionDialogProps): JSX.Element {
  const hub = useHub();
  const { id, cost } = props.session;
  const [dollars, setDollars] = createSignal(String(Math.max(1, Math.ceil(2 * (cost.usd ?? 0)))));
  const next = stepAfterMending(props.session);
  return (
    <FormModal
      title="Raise the budget"
      submit={next ? 'Save and continue' : 'Save'}
      blocked={hub.offline()}
      onSubmit={() => hub.client.task.change.mutate({ id, spec: { budgetUsd: Number(dollars()) }, next })}
      onClose={props.onClose}
    >
      <TextField
        label="Budget in US dollars"
        type="number"
        min={cost.usd ?? 0}
        step="any"
        required
        data-autofocus
        hint={`For this session as a whole. So far it has cost ${formatSpend(cost) || 'nothing'}.`}
        value={dollars()}
        onValue={setDollars}
      />
    </FormModal>
  );
}
