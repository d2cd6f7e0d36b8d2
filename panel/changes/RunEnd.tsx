import FileDiff from 'lucide-solid/icons/file-diff';
import GitMerge from 'lucide-solid/icons/git-merge';
import Reply from 'lucide-solid/icons/reply';
import { createMemo, For, type JSX, Show } from 'solid-js';
import type { ChangedFile } from '../../protocol/changes.ts';
import type { Session } from '../../protocol/session.ts';
import { pathsNamedBy, toolNamed } from '../../protocol/tools.ts';
import { toolStatus } from '../../protocol/transcript/describe.ts';
import { plural } from '../../protocol/transcript/notices.ts';
import type { OutcomeRow, Row } from '../../protocol/transcript/rows.ts';
import { focusComposer } from '../composer/focus.ts';
import { usePanel } from '../context/panel.ts';
import { May } from '../hub/May.tsx';
import { createQuery } from '../hub/query.ts';
import { Button } from '../ui/Button.tsx';
import { LandDialog } from './landing/LandDialog.tsx';
import { runsIn } from './review/runs.ts';
import { readablePath } from './review/wording.ts';
import { LineCounts } from './summary/LineCounts.tsx';
import './changes.css';
import './run-end.css';

const NAMED_FILES = 5;

type Changed = Pick<ChangedFile, 'path'> & Partial<ChangedFile>;

/** All that is known without checkpoints: the files that the run's own edit calls named. */
function editedIn(rows: Row[], end: OutcomeRow): Changed[] {
  const before = rows.slice(
    0,
    rows.findIndex(({ key }) => key === end.key),
  );
  const own = before.slice(before.findLastIndex(({ kind }) => kind === 'outcome') + 1);
  const paths = own.flatMap((row) => {
    const isEdit = row.kind === 'tool' && toolNamed(row.call.name)?.kind === 'edit' && toolStatus(row) === 'done';
    return isEdit ? pathsNamedBy(row.call) : [];
  });
  return [...new Set(paths)].map((path) => ({ path }));
}

/** Under the latest run: what it changed, and what can be done next. */
export default function RunEnd(props: { session: Session; row: OutcomeRow; rows: Row[] }): JSX.Element {
  const panel = usePanel();
  const { session } = props;
  const { id } = session;
  const latest = createMemo(() => session.changes?.checkpoint);
  const unlanded = (): number => session.changes?.files ?? 0;

  async function changedByRun(): Promise<ChangedFile[] | undefined> {
    const { changes } = panel.hub.client;
    const run = runsIn(await changes.checkpoints.query({ id })).find(
      ({ opening }) => opening.runId === props.row.runId,
    );
    return run?.to ? (await changes.list.query({ id, from: run.from, to: run.to })).files : undefined;
  }
  const compared = createQuery(() => (latest() ? changedByRun() : undefined));
  const files = createMemo((): Changed[] | undefined =>
    latest() ? compared.value() : editedIn(props.rows, props.row),
  );

  function heading(count: number): string {
    if (!latest()) return `Edited ${plural(count, 'file')}`;
    return count === 0 ? 'This run changed no file' : `This run changed ${plural(count, 'file')}`;
  }

  function standing(count: number): string {
    const { checkout } = session;
    if (checkout?.landed && unlanded() === 0) return `Landed on ${checkout.base}`;
    return unlanded() === count ? '' : `${plural(unlanded(), 'file')} changed in all`;
  }

  /** The pane follows the landing. */
  function land(): void {
    panel.review(true);
    panel.showDialog(({ onClose }) => <LandDialog session={session} onClose={onClose} />);
  }

  return (
    <Show when={(Boolean(files()?.length) || unlanded() > 0) && files()}>
      {(all) => (
        <section class="run-end" aria-label="What changed">
          <p class="row">
            <strong class="grow">{heading(all().length)}</strong>
            <span class="muted small">{latest() && standing(all().length)}</span>
          </p>
          <For each={all().slice(0, NAMED_FILES)}>
            {(file) => (
              <p class="row small">
                <code class="grow truncate">{readablePath(file.path)}</code>
                <span class="muted">{file.status === 'modified' ? '' : file.status}</span>
                <Show when={file.binary === false}>
                  <LineCounts added={file.added ?? 0} removed={file.removed ?? 0} />
                </Show>
              </p>
            )}
          </For>
          <Show when={all().length > NAMED_FILES}>
            <p class="muted small">and {all().length - NAMED_FILES} more</p>
          </Show>
          <div class="run-end-steps row">
            <Show when={unlanded() > 0 && !panel.reviewing()}>
              <Button size="sm" onClick={() => panel.review(true)}>
                <FileDiff />
                Review
              </Button>
              <Show when={session.checkout}>
                <May scope="admin">
                  <Button size="sm" blocked={panel.hub.offline()} onClick={land}>
                    <GitMerge />
                    Land…
                  </Button>
                </May>
              </Show>
            </Show>
            <May scope="send">
              <Button size="sm" onClick={focusComposer}>
                <Reply />
                Reply
              </Button>
            </May>
          </div>
        </section>
      )}
    </Show>
  );
}
