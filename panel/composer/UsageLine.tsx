import { createSignal, type JSX, lazy, Show } from 'solid-js';
import { formatSpend } from '../../protocol/model-use.ts';
import type { Session } from '../../protocol/session.ts';
import type { Cost } from '../../protocol/worker-data.ts';
import { onlyForAdmin } from '../hub/May.tsx';
import { Button } from '../ui/Button.tsx';
import { cacheHitPercent, contextPercent, describeContext, formatTokens } from './usage.ts';
import './usage.css';

const CostDialog = lazy(() => import('./CostDialog.tsx'));

/** How full the context is, the tokens of the latest response, and what the session has cost. */
export function UsageLine(props: { session: Session; usage: Cost | null }): JSX.Element {
  const refusal = onlyForAdmin();
  const [isOpen, setOpen] = createSignal(false);
  const percent = (): number | null => props.session.context && contextPercent(props.session.context);
  const summary = (): string => `Context: ${describeContext(props.session.context)}`;
  function spent(): string {
    const { cost } = props.session;
    if (cost.usd !== null) return formatSpend(cost);
    return cost.partial ? 'Cost unknown' : 'Budget';
  }
  return (
    <>
      <Show when={props.session.context}>
        {(context) => (
          <span class="meter" role="img" aria-label={summary()} title={summary()}>
            <Show when={percent() !== null} fallback={`${formatTokens(context().used)} of ?`}>
              <i style={{ '--fill': `${percent()}%` }} />
              {percent()}% of {formatTokens(context().size ?? 0)}
            </Show>
          </span>
        )}
      </Show>
      <span class="usage grow truncate">
        <Show when={props.usage}>
          {(cost) => (
            <>
              {formatTokens(cost().prompt)} in · {formatTokens(cost().generated)} out · {cacheHitPercent(cost())}%
              cached
            </>
          )}
        </Show>
      </span>
      <Button
        class="spent"
        size="sm"
        variant="ghost"
        tip="Cost and budget"
        blocked={refusal}
        onClick={() => setOpen(true)}
      >
        {spent()}
      </Button>
      <Show when={isOpen()}>
        <CostDialog session={props.session} onClose={() => setOpen(false)} />
      </Show>
    </>
  );
}
