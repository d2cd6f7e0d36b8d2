import { createMemo, type JSX, Show, untrack } from 'solid-js';
import type { ChangedFile, ChangeList, FileDiff } from '../../../protocol/changes.ts';
import { useHub } from '../../hub/context.tsx';
import { createQuery } from '../../hub/query.ts';
import type { PendingComments } from '../comments/pending.ts';
import type { DiffLayout } from '../diff/lines.ts';
import { LoadProblem, Waiting } from '../review/states.tsx';
import { FileBody } from './FileBody.tsx';

/** Loads one file's diff, and again only when that changes. Mount it anew for another file. */
export function FileView(props: {
  sessionId: string;
  list: ChangeList;
  file: ChangedFile;
  layout: DiffLayout;
  comments: PendingComments;
}): JSX.Element {
  const { client } = useHub();
  const version = createMemo(() => props.file.version);

  function load(): Promise<FileDiff> {
    const { from, to } = props.list;
    return client.changes.diff.query({ id: props.sessionId, path: props.file.path, from, to });
  }
  const diff = createQuery(() => (version() ? untrack(load) : undefined));

  return (
    <Show
      when={!diff.error()}
      fallback={<LoadProblem title="The diff could not be loaded" problem={diff.error()} onRetry={diff.reload} />}
    >
      <Show when={diff.value()} fallback={<Waiting>Loading the diff…</Waiting>}>
        {(loaded) => <FileBody diff={loaded()} layout={props.layout} comments={props.comments} />}
      </Show>
    </Show>
  );
}
