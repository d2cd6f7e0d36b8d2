import type { JSX } from 'solid-js';
import { AttachMenu, attachFiles, attachPasted } from '../composer/Attachments.tsx';
import { CompletionList } from '../composer/CompletionList.tsx';
import { createCompletion } from '../composer/completion.ts';
import { DraftBox } from '../composer/DraftBox.tsx';
import type { Draft } from '../composer/draft.ts';
import { createFileDrop } from '../composer/file-drop.ts';
import { usePanel } from '../context/panel.ts';
import { isComposing, isShortcut } from '../ui/keys.ts';
import { TASK_FIELD_ID } from './focus.ts';
import '../composer/composer.css';

/** The task's words and attachments. `children` go in the row of buttons under them. */
export function TaskField(props: {
  draft: Draft;
  folder: string;
  onStart: (then: 'open' | 'stay') => void;
  children: JSX.Element;
}): JSX.Element {
  const { hub, phone } = usePanel();
  const { draft } = props;
  const dropping = createFileDrop((files) => attachFiles(draft, files));
  let input: HTMLTextAreaElement | undefined;
  const completion = createCompletion({
    input: () => input,
    text: draft.text,
    findFiles: async (query) => (props.folder ? hub.client.folder.files.query({ path: props.folder, query }) : []),
  });

  function onKeyDown(event: KeyboardEvent): void {
    if (isComposing(event) || completion.onKeyDown(event) || event.key !== 'Enter') return;
    const stays = isShortcut(event, 'enter');
    // A phone's keyboard has no Shift+Enter, so there Enter is a new line.
    if (event.shiftKey || (phone() && !stays)) return;
    event.preventDefault();
    if (!event.repeat) props.onStart(stays ? 'stay' : 'open');
  }

  return (
    <DraftBox
      draft={draft}
      dropping={dropping()}
      field={
        <textarea
          ref={input}
          id={TASK_FIELD_ID}
          rows={1}
          placeholder={props.folder ? 'Describe a task. @ finds files.' : 'Describe a task.'}
          aria-controls={completion.cursor.choices().length > 0 ? completion.cursor.listId : undefined}
          aria-activedescendant={completion.cursor.currentId()}
          value={draft.text()}
          onInput={({ currentTarget }) => {
            draft.setText(currentTarget.value);
            completion.look();
          }}
          onKeyDown={onKeyDown}
          onKeyUp={completion.onKeyUp}
          onClick={completion.look}
          onBlur={completion.close}
          onPaste={(event) => attachPasted(draft, event)}
        />
      }
    >
      <CompletionList completion={completion} />
      <div class="composer-tools row">
        <AttachMenu draft={draft} blocked={false} />
        {props.children}
      </div>
    </DraftBox>
  );
}
