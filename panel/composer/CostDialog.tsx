import { createSignal, For, type JSX, Show } from 'solid-js';
import { formatDollars, formatSpend, type Spend } from '../../protocol/model-use.ts';
import type { Session } from '../../protocol/session.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { TextField } from '../ui/Field.tsx';
import { FormModal } from '../ui/Modal.tsx';
import { describeContext } from './usage.ts';
import './usage.css';

function shown(spend: Spend): string {
  return formatSpend(spend) || formatDollars(0);
}

/** What a session has cost, and the budget of its runs. */
export default function CostDialog(props: { session: Session; onClose: () => void }): JSX.Element {
  const hub = useHub();
  const { id, spec } = props.session;
  const [budget, setBudget] = createSignal(spec.budgetUsd?.toString() ?? '');
  const total = createQuery(() => props.session.cost && hub.client.hub.cost.query());

  function facts(): [string, string][] {
    const all = total.value();
    return [
      ['Latest run', shown(props.session.runCost)],
      ['This session', shown(props.session.cost)],
      ['All sessions', all ? shown(all) : (total.error() ?? '…')],
      ['Context', describeContext(props.session.context)],
    ];
  }

  function hint(): string {
    const usual = total.value()?.budgetUsd;
    const empty = usual ? `Empty is the hub's ${formatDollars(usual)}, and 0 is no limit.` : 'Empty is no limit.';
    return `A run stops once it and its subagents have spent this much. ${empty}`;
  }

  const save = (): Promise<unknown> =>
    hub.client.session.update.mutate({ id, spec: { budgetUsd: budget().trim() === '' ? null : Number(budget()) } });

  return (
    <FormModal title="Cost and budget" submit="Save" blocked={hub.offline()} onSubmit={save} onClose={props.onClose}>
      <dl class="cost-facts">
        <For each={facts()}>
          {([name, value]) => (
            <>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </>
          )}
        </For>
      </dl>
      <Show when={props.session.cost.partial}>
        <p class="muted small">
          {spec.acp
            ? 'This agent has not said what some of its runs cost.'
            : 'Some requests had no known price. The hub’s setting “models” gives a model its price and window.'}
        </p>
      </Show>
      <TextField
        label="Budget for each run, in US dollars"
        type="number"
        inputMode="decimal"
        min={0}
        max={1_000_000}
        step="any"
        hint={hint()}
        value={budget()}
        onValue={setBudget}
      />
    </FormModal>
  );
}
