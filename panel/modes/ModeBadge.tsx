import { type JSX, Show } from 'solid-js';
import type { ConfirmMode } from '../../protocol/content.ts';
import { MODE_LABELS, MODE_MEANINGS } from './mode-choices.ts';
import './modes.css';

/** Marks a session whose calls run unasked: loudly where nothing confines them. Near an Approve button, spell it out. */
export function ModeBadge(props: { mode: ConfirmMode | undefined; isSpelledOut?: boolean }): JSX.Element {
  return (
    <Show when={(props.mode === 'approve' || props.mode === 'auto') && props.mode}>
      {(mode) => (
        <span
          class="confirm-badge badge"
          data-tone={mode() === 'approve' ? 'failed' : 'neutral'}
          title={MODE_MEANINGS[mode()]}
        >
          <span>
            {MODE_LABELS[mode()]}
            <span classList={{ 'sr-only': !props.isSpelledOut }}> mode</span>
          </span>
        </span>
      )}
    </Show>
  );
}
