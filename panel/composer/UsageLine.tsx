import { createMemo, Index, type JSX, Show } from 'solid-js';
import type { Cost } from '../../protocol/worker-data.ts';
import { cacheHitPercent, formatTokens, METER_SEGMENTS, meterOf } from './usage.ts';

/** The latest model response alone: nothing here accumulates. */
export function UsageLine(props: { usage: Cost | null }): JSX.Element {
  const meter = createMemo(() => meterOf(props.usage));
  const summary = (): string =>
    `Request size: ${formatTokens(meter().tokens)} tokens, band ${meter().band} of ${METER_SEGMENTS}`;
  return (
    <>
      <span class="meter" role="img" aria-label={summary()} title={`${summary()}. Each band is 128K tokens.`}>
        <Index each={meter().fills}>{(fill) => <i style={{ '--fill': `${fill() * 100}%` }} />}</Index>
        <span>
          {meter().band}/{METER_SEGMENTS}
        </span>
      </span>
      <Show when={props.usage}>
        {(cost) => (
          <span class="usage grow truncate">
            {formatTokens(cost().prompt)} in · {formatTokens(cost().generated)} out · {cacheHitPercent(cost())}% cached
          </span>
        )}
      </Show>
    </>
  );
}
