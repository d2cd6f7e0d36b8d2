import { children, type JSX, Show } from 'solid-js';
import './controls.css';

/** Fills a region that has nothing to show, and says what to do next. Centres itself in a flex or grid parent. */
export function Empty(props: {
  icon?: JSX.Element;
  title: string;
  actions?: JSX.Element;
  children?: JSX.Element;
}): JSX.Element {
  const actions = children(() => props.actions);
  return (
    <div class="empty">
      {props.icon}
      <h2>{props.title}</h2>
      <p class="muted">{props.children}</p>
      <Show when={actions()}>
        <div class="row">{actions()}</div>
      </Show>
    </div>
  );
}
