import { type JSX, Show } from 'solid-js';
import type { Scope } from '../../protocol/scopes.ts';
import { useHub } from './context.tsx';

/** Shows what is inside only to a token with the scope. */
export function May(props: { scope: Scope; fallback?: JSX.Element; children: JSX.Element }): JSX.Element {
  return (
    <Show when={useHub().can(props.scope)} fallback={props.fallback}>
      {props.children}
    </Show>
  );
}

/** For a control that stays on view, because it shows a state. */
export function onlyForAdmin(): string | false {
  return !useHub().can('admin') && 'Only an admin can change this';
}
