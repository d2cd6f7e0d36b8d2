import { type JSX, Show } from 'solid-js';
import { NoticeBox } from './NoticeBox.tsx';

/** Says why a page's subscription has failed, for as long as it has. `subject` includes its verb: "The rules are". */
export function StaleNotice(props: { subject: string; problem: string | undefined }): JSX.Element {
  return (
    <Show when={props.problem}>
      <NoticeBox tone="failed" role="alert">
        {props.subject} not being kept up to date: {props.problem}. Trying again.
      </NoticeBox>
    </Show>
  );
}
