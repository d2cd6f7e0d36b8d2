import CircleAlert from 'lucide-solid/icons/circle-exclamation-point';
import Info from 'lucide-solid/icons/info';
import TriangleAlert from 'lucide-solid/icons/triangle-exclamation-point';
import { type Component, children, type JSX, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { Spinner } from './Spinner.tsx';
import './controls.css';

/** Any element with `data-tone` gets `--tone`, `--tone-soft` and `--tone-border`. */
export type Tone = 'neutral' | 'attention' | 'working' | 'failed';

const ICONS: Record<Tone, Component> = {
  neutral: Info,
  attention: TriangleAlert,
  working: Spinner,
  failed: CircleAlert,
};

export function NoticeBox(props: {
  tone?: Tone;
  role?: 'alert' | 'status';
  actions?: JSX.Element;
  children: JSX.Element;
}): JSX.Element {
  const actions = children(() => props.actions);
  return (
    <div class="notice" data-tone={props.tone ?? 'neutral'} role={props.role}>
      <Dynamic component={ICONS[props.tone ?? 'neutral']} />
      <div class="grow">{props.children}</div>
      <Show when={actions.toArray().some(Boolean)}>
        <div class="notice-actions row">{actions()}</div>
      </Show>
    </div>
  );
}
