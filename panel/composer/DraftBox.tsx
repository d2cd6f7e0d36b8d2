import { type JSX, Show } from 'solid-js';
import { AttachmentList } from './Attachments.tsx';
import type { Draft } from './draft.ts';

/** The frame around a draft's text `field`, with its attachments above and the `children` below. */
export function DraftBox(props: {
  draft: Draft;
  dropping: boolean;
  field: JSX.Element;
  children: JSX.Element;
}): JSX.Element {
  return (
    <div class="composer-box">
      <Show when={props.dropping}>
        <p class="composer-drop">Drop images or text files to attach them</p>
      </Show>
      <AttachmentList draft={props.draft} />
      <div class="composer-input">
        {/* Sizes the field by the message, whatever the field shows, so that switching modes moves nothing. */}
        <div aria-hidden="true">{`${props.draft.text().slice(0, 2000)} `}</div>
        {props.field}
      </div>
      {props.children}
    </div>
  );
}
