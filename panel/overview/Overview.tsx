import { createMemo, createSignal, For, type JSX, onCleanup, onMount, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { useHub } from '../hub/context.tsx';
import { onShortcut } from '../ui/keys.ts';
import { folderName } from '../ui/words.ts';
import { ArchiveBar } from './ArchiveBar.tsx';
import { BoardContext, createBoard } from './board.ts';
import { STAGE_LABELS, STAGES, type Stage } from './groups.ts';
import { StageList } from './StageList.tsx';
import '../ui/forms.css';
import './overview.css';

/** Every task that is not archived, by repository and by what it needs. */
export function Overview(): JSX.Element {
  const hub = useHub();
  const board = createBoard();
  const [only, setOnly] = createSignal<Stage>();
  const stages = (): readonly Stage[] => STAGES.filter((stage) => stage === (only() ?? stage));
  const tasksIn = (folder: string, stage: Stage): Session[] => board.layout().folders.get(folder)?.get(stage) ?? [];
  const allFolders = createMemo(() => [...board.layout().folders.keys()]);
  const folders = createMemo(() =>
    allFolders().filter((folder) => stages().some((stage) => tasksIn(folder, stage).length > 0)),
  );
  const countOf = (stage: Stage): number =>
    allFolders().reduce((sum, folder) => sum + tasksIn(folder, stage).length, 0);
  const nameOf = (folder: string): string => folderName(folder) || 'Folders of their own';
  let root: HTMLDivElement | undefined;

  onShortcut('j', () => root?.querySelector<HTMLElement>('.approval')?.focus());
  onMount(() => {
    const observer = new ResizeObserver(board.noteShift);
    observer.observe(root?.parentElement ?? document.body);
    onCleanup(() => observer.disconnect());
  });

  function shortPath(folder: string): string {
    const { home } = hub.info();
    return folder.startsWith(`${home}/`) ? `~${folder.slice(home.length)}` : folder;
  }

  const Filter = (props: { stage?: Stage }): JSX.Element => (
    <button
      type="button"
      class="tab row"
      aria-pressed={only() === props.stage}
      data-selected={only() === props.stage || undefined}
      onClick={() => setOnly(props.stage)}
    >
      {props.stage ? STAGE_LABELS[props.stage] : 'All'}
      <Show when={props.stage && countOf(props.stage)}>
        {(count) => (
          <span class="badge" data-tone={props.stage === 'needs-you' ? 'attention' : undefined}>
            {count()}
          </span>
        )}
      </Show>
    </button>
  );

  return (
    <BoardContext.Provider value={board}>
      <div ref={root} class="overview" data-selecting={board.archiver.selected().size > 0 || undefined}>
        <Show
          when={allFolders().length > 0}
          fallback={
            <p class="overview-empty muted">
              Tasks appear here as they work, need you, or are ready to review. Each step that an agent takes is
              recorded.
            </p>
          }
        >
          <fieldset class="overview-filters tab-list" aria-label="Tasks to show">
            <Filter />
            <For each={STAGES}>{(stage) => <Filter stage={stage} />}</For>
          </fieldset>
          <For each={folders()} fallback={<p class="overview-empty muted">No task is at this stage now.</p>}>
            {(folder) => (
              <div class="overview-folder">
                <div class="overview-folder-head row">
                  <h2 class="truncate">{nameOf(folder)}</h2>
                  <span class="grow truncate muted small">{shortPath(folder)}</span>
                </div>
                <For each={stages().filter((stage) => tasksIn(folder, stage).length > 0)}>
                  {(stage) => <StageList stage={stage} folderName={nameOf(folder)} tasks={tasksIn(folder, stage)} />}
                </For>
              </div>
            )}
          </For>
        </Show>
        <ArchiveBar
          onGone={() => root?.querySelector<HTMLElement>('.tab[data-selected]')?.focus({ preventScroll: true })}
        />
      </div>
    </BoardContext.Provider>
  );
}
