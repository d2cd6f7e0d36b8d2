import { For, type JSX, Show } from 'solid-js';
import { plural } from '../../../protocol/transcript/notices.ts';
import { Button } from '../../ui/Button.tsx';
import { CheckField } from '../../ui/CheckField.tsx';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { readablePath } from '../review/wording.ts';

export function ConsentList(props: {
  paths: string[];
  overwrite: string[];
  onOverwrite: (paths: string[]) => void;
}): JSX.Element {
  function choose(path: string, isChosen: boolean): void {
    const others = props.overwrite.filter((each) => each !== path);
    props.onOverwrite(isChosen ? [...others, path] : others);
  }
  return (
    <>
      <NoticeBox tone="attention" role="alert">
        Nothing has changed yet. You or another session edited {plural(props.paths.length, 'file')} since. Tick those to
        restore all the same; the others stay as they are.
      </NoticeBox>
      <fieldset class="changes-choices" aria-label="Files that someone else edited">
        <For each={props.paths}>
          {(path) => (
            <CheckField checked={props.overwrite.includes(path)} onChecked={(isChosen) => choose(path, isChosen)}>
              <code>{readablePath(path)}</code>
            </CheckField>
          )}
        </For>
      </fieldset>
      <Show when={props.paths.length > 1}>
        <div>
          <Button size="sm" onClick={() => props.onOverwrite(props.paths)}>
            Tick all
          </Button>
        </div>
      </Show>
    </>
  );
}
