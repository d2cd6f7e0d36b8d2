import Box from 'lucide-solid/icons/box';
import ShieldAlert from 'lucide-solid/icons/shield-exclamation-point';
import ShieldOff from 'lucide-solid/icons/shield-off';
import { type JSX, Show } from 'solid-js';
import type { CallAccess } from '../../../protocol/confinement.ts';
import './tools.css';

/** How a call ran, for its one line. `wasLimited`: the sandbox has something to say about it. */
export function AccessMark(props: { access: CallAccess | null; wasLimited: boolean }): JSX.Element {
  const label = (): string => {
    if (props.wasLimited) return 'Limited by the sandbox';
    return props.access === 'full' ? 'Full access' : 'Confined';
  };
  return (
    <Show when={props.access || props.wasLimited}>
      <span class="tool-access small" data-limited={props.wasLimited || undefined}>
        <Show when={!props.wasLimited} fallback={<ShieldAlert />}>
          {props.access === 'full' ? <ShieldOff /> : <Box />}
        </Show>
        <span>{label()}</span>{' '}
      </span>
    </Show>
  );
}
