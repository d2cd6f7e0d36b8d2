import ChevronRight from 'lucide-solid/icons/chevron-right';
import { createMemo, createSignal, For, type JSX, Match, Show, Switch, untrack } from 'solid-js';
import type { ChangedFile, ChangeList } from '../../protocol/changes.ts';
import { plural } from '../../protocol/transcript/notices.ts';
import type { Try } from '../../protocol/tries.ts';
import { LoadProblem } from '../changes/review/states.tsx';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { Revealed } from '../transcript/tools/Revealed.tsx';
import { Button } from '../ui/Button.tsx';
import { Columns } from './sections.tsx';
import { TryDiff } from './TryDiff.tsx';

const OPEN_AT_FIRST = 5;
const FILES_AT_A_TIME = 100;

/** One try's change to a file, and the checkpoint that it is as of. */
type Change = { shown: Try; file: ChangedFile; to: string };

/** Every file that any try changed, with each one's diff of it. */
export function ComparedChanges(props: { tries: Try[] }): JSX.Element {
  const { client } = useHub();
  const [limit, setLimit] = createSignal(FILES_AT_A_TIME);
  const changed = createMemo(() => props.tries.filter(({ changes }) => changes?.files));
  const checkpoints = createMemo(() =>
    changed()
      .map(({ sessionId, changes }) => `${sessionId} ${changes?.checkpoint}`)
      .join(),
  );

  async function changesOf(shown: Try): Promise<Change[]> {
    const { files, to }: ChangeList = await client.changes.list.query({
      id: shown.sessionId,
      to: shown.changes?.checkpoint,
    });
    return files.map((file) => ({ shown, file, to }));
  }
  const lists = createQuery(() => {
    checkpoints();
    return untrack(() => Promise.all(changed().map(changesOf)));
  });
  const byPath = createMemo(() => Map.groupBy(lists.value()?.flat() ?? [], ({ file }) => file.path));
  const paths = createMemo(() => [...byPath().keys()].sort());

  return (
    <Show when={changed().length > 0}>
      <section aria-label="Changes">
        <h2>Changes</h2>
        <Show when={lists.error()}>
          <LoadProblem title="The changes could not be loaded" problem={lists.error()} onRetry={lists.reload} />
        </Show>
        <For each={paths().slice(0, limit())}>
          {(path, index) => (
            <ComparedFile
              path={path}
              tries={props.tries}
              changes={byPath().get(path) ?? []}
              open={index() < OPEN_AT_FIRST}
            />
          )}
        </For>
        <Show when={paths().length > limit()}>
          <Button size="sm" onClick={() => setLimit(limit() + FILES_AT_A_TIME)}>
            Show more of {plural(paths().length - limit(), 'file')}
          </Button>
        </Show>
      </section>
    </Show>
  );
}

function ComparedFile(props: { path: string; tries: Try[]; changes: Change[]; open: boolean }): JSX.Element {
  const [isOpen, setOpen] = createSignal(props.open);
  const isSameInAll = (): boolean =>
    props.tries.length > 1 &&
    props.changes.length === props.tries.length &&
    new Set(props.changes.map(({ file }) => file.version)).size === 1;

  function Cell({ shown }: { shown: Try }): JSX.Element {
    const own = () => props.changes.find((change) => change.shown === shown);
    const first = () => props.changes.find(({ file }) => file.version === own()?.file.version);
    return (
      <Switch fallback={<p class="muted">Not changed.</p>}>
        <Match when={first() !== own()}>
          <p class="muted">The same as try {first()?.shown.number}.</p>
        </Match>
        <Match when={own()}>
          {(change) => <TryDiff sessionId={shown.sessionId} file={change().file} to={change().to} />}
        </Match>
      </Switch>
    );
  }

  return (
    <div class="tries-file">
      <button type="button" class="row" aria-expanded={isOpen()} onClick={() => setOpen(!isOpen())}>
        <ChevronRight />
        <code class="grow">
          <Revealed text={props.path} />
        </code>
        <span class="muted small">
          {isSameInAll() ? 'the same in all' : `in ${props.changes.map(({ shown }) => shown.number).join(', ')}`}
        </span>
      </button>
      <Show when={isOpen()}>
        <Columns tries={props.tries}>{(shown) => <Cell shown={shown} />}</Columns>
      </Show>
    </div>
  );
}
