import ShieldAlert from 'lucide-solid/icons/shield-exclamation-point';
import { type JSX, Show } from 'solid-js';
import type { ReadResult } from '../../../protocol/read-events.ts';
import './tools.css';

/** For another agent's call that no rule, mode or person got to decide. */
export function UnaskedMark(props: { result: ReadResult | null | undefined }): JSX.Element {
  return (
    <Show when={props.result?.extras.unasked === true}>
      <span class="tool-access small" data-limited>
        <ShieldAlert />
        <span>Ran without asking</span>{' '}
      </span>
    </Show>
  );
}
