import Check from 'lucide-solid/icons/check';
import CircleAlert from 'lucide-solid/icons/circle-exclamation-point';
import TriangleAlert from 'lucide-solid/icons/triangle-exclamation-point';
import { createMemo, createSignal, For, type JSX, Show } from 'solid-js';
import { useHub } from '../hub/context.tsx';
import { PageHeader } from '../page/PageHeader.tsx';
import { Button } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { onShortcut, shortcutLabel } from '../ui/keys.ts';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { attempt } from '../ui/Toasts.tsx';
import { CodeEditor, type Mark } from './CodeEditor.tsx';
import { createCheck } from './check.ts';
import { createEdit, type Edit } from './edit.ts';
import { FileMenu, type FileProps } from './FileMenu.tsx';
import { fileName } from './kinds.ts';

function ConflictNotice(props: { edit: Edit }): JSX.Element {
  const changed = (): boolean => props.edit.conflict() === 'changed';
  return (
    <NoticeBox
      tone="attention"
      role="alert"
      actions={
        <>
          <Button size="sm" variant="ghost" onClick={props.edit.discard}>
            Discard mine
          </Button>
          <Show when={changed()}>
            <Button size="sm" onClick={props.edit.merge}>
              Merge both
            </Button>
          </Show>
        </>
      }
    >
      {changed()
        ? 'This file was changed elsewhere, so your edit is not saved yet.'
        : 'This file was deleted elsewhere. Save creates it again.'}
    </NoticeBox>
  );
}

export function FileEditor(props: FileProps): JSX.Element {
  const hub = useHub();
  const { file } = props;
  const edit = createEdit(file);
  const check = createCheck(file.kind, edit.text);
  const problems = createMemo(() => check()?.problems ?? []);
  const marks = createMemo((): Mark[] => [
    ...problems().map((each) => ({ ...each, severity: 'error' as const })),
    ...(check()?.warnings ?? []).map((each) => ({ ...each, severity: 'warning' as const })),
  ]);
  const [reveal, setReveal] = createSignal<Mark | undefined>(undefined, { equals: false });
  const [saving, setSaving] = createSignal(false);

  const blocked = (): string | false =>
    hub.offline() ||
    (saving() && 'Saving') ||
    (!edit.dirty() && 'Nothing has changed') ||
    (edit.conflict() === 'changed' && 'Merge or discard your edit first') ||
    (check()?.text === edit.text() && problems().length > 0 && 'Mend the problems first');

  async function save(): Promise<void> {
    if (blocked()) return;
    const recreating = edit.conflict() === 'deleted';
    setSaving(true);
    await attempt('save', edit.save());
    setSaving(false);
    if (recreating) props.onMoved(file);
  }
  onShortcut('s', save);

  return (
    <div class="config-file">
      <PageHeader title={fileName(file)} back="#/configs">
        <span class="grow truncate muted small" role="status" aria-label="File state">
          {edit.text() !== undefined && (edit.dirty() ? 'Unsaved changes' : 'Saved')}
        </span>
        <Show when={edit.text() !== undefined}>
          <FileMenu file={file} edit={edit} onMoved={props.onMoved} />
          <Button variant="primary" size="sm" tip={shortcutLabel('S')} blocked={blocked()} onClick={save}>
            Save
          </Button>
        </Show>
      </PageHeader>
      <Show when={edit.conflict()}>
        <ConflictNotice edit={edit} />
      </Show>
      <Show
        when={edit.text() !== undefined}
        fallback={
          <Show when={edit.saved() === null || edit.error()}>
            <Empty title={edit.error() ? 'This file could not be read' : 'No such file'}>
              {edit.error() ?? 'It may have been renamed or deleted. Pick another from the list.'}
            </Empty>
          </Show>
        }
      >
        <CodeEditor
          kind={file.kind}
          label={`Text of ${fileName(file)}`}
          text={edit.text() ?? ''}
          problems={marks()}
          reveal={reveal()}
          onText={edit.setText}
        />
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
        <section class="config-verdict small" aria-label="Problems and endpoints" aria-live="polite" tabIndex={0}>
          <For
            each={marks()}
            fallback={
              <p class="row muted">
                <Show when={check()} fallback="Checking">
                  <Check /> No problems
                </Show>
              </p>
            }
          >
            {(problem) => (
              <button
                type="button"
                class="config-problem row"
                data-severity={problem.severity}
                onClick={() => setReveal(problem)}
              >
                {problem.severity === 'error' ? <CircleAlert /> : <TriangleAlert role="img" aria-label="Warning" />}
                <span class="muted">Line {problem.line}</span>
                <span class="grow">{problem.message}</span>
              </button>
            )}
          </For>
          <For each={Object.entries(check()?.endpoints ?? {})}>
            {([name, url]) => (
              <p class="config-endpoint">
                <span class="muted">Worker dials {name}</span>
                <code>{url}</code>
              </p>
            )}
          </For>
        </section>
      </Show>
    </div>
  );
}
