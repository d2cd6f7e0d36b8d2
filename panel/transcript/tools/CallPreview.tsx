import type { JSX } from 'solid-js';
import type { CallFacts } from '../../../protocol/confinement.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { Arguments } from './Arguments.tsx';

/** Exactly what will run, for a person who must decide on it. It has no height limit: its parent scrolls. */
export function CallPreview(props: { call: Call; facts?: CallFacts | null }): JSX.Element {
  return (
    <div class="call-preview">
      <Arguments call={props.call} facts={props.facts} whole />
    </div>
  );
}
