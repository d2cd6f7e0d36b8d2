import { createMemo, For, type JSX } from 'solid-js';
import { formatSpend } from '../../protocol/model-use.ts';
import type { Usage } from '../../protocol/search.ts';
import { usePanel } from '../context/panel.ts';
import type { SessionViewProps } from '../feed/view-props.ts';
import { createQuery } from '../hub/query.ts';
import { EXPORT, PRUNE } from '../sessions/actions.tsx';
import { Button } from '../ui/Button.tsx';
import { formatBytes } from '../ui/bytes.ts';
import { createClock } from '../ui/time.ts';
import { Facts } from './Facts.tsx';

const REFRESH_MS = 2000;

function factsOf({ tokens, entries, bytes }: Usage): Record<string, string> {
  const count = (value: number): string => value.toLocaleString();
  const isKnown = tokens.responses === 0 || tokens.responses > tokens.unreported;
  return {
    'Tokens in': isKnown ? `${count(tokens.prompt)}, of which ${count(tokens.cache_hit)} cached` : 'Not reported',
    'Tokens out': isKnown ? count(tokens.generated) : 'Not reported',
    Responses: count(tokens.responses) + (tokens.unreported > 0 ? `, ${count(tokens.unreported)} without a count` : ''),
    Stored: `${formatBytes(bytes)} in ${count(entries)} ${entries === 1 ? 'entry' : 'entries'}`,
  };
}

/** The inspector's section on what a session has used and what its log weighs. */
export function UsageFacts(props: SessionViewProps): JSX.Element {
  const panel = usePanel();
  const now = createClock(REFRESH_MS);
  // Follows the log, but no faster than the clock.
  const newest = createMemo<{ at: number; cursor?: number }>((last) =>
    last?.at === now() ? last : { at: now(), cursor: props.feed.entries().at(-1)?.cursor },
  );
  const cursor = createMemo(() => newest().cursor);
  const usage = createQuery(() => {
    cursor();
    return panel.hub.client.session.usage.query({ id: props.session.id });
  });
  const facts = (): Record<string, string> => {
    const totals = usage.value();
    return totals
      ? { Cost: formatSpend(props.session.cost), ...factsOf(totals) }
      : { Stored: usage.error() ?? 'Counting…' };
  };
  return (
    <Facts title="Usage" facts={facts()}>
      <div>
        <dt>Log</dt>
        <dd class="usage-actions row">
          <For each={panel.hub.can('admin') ? [EXPORT, PRUNE] : [EXPORT]}>
            {(action) => (
              <Button size="sm" blocked={panel.hub.offline()} onClick={() => action.run(panel, props.session)}>
                {action.label}
              </Button>
            )}
          </For>
        </dd>
      </div>
    </Facts>
  );
}
