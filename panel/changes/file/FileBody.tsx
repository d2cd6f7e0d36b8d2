import FileIcon from 'lucide-solid/icons/file';
import { createMemo, For, type JSX, Match, Show, Switch } from 'solid-js';
import type { FileDiff } from '../../../protocol/changes.ts';
import { plural } from '../../../protocol/transcript/notices.ts';
import { useHub } from '../../hub/context.tsx';
import { Empty } from '../../ui/Empty.tsx';
import { toast } from '../../ui/Toasts.tsx';
import { CommentCard } from '../comments/CommentCard.tsx';
import { lineOfComment, type PendingComments } from '../comments/pending.ts';
import { DiffLines } from '../diff/DiffLines.tsx';
import { ImageDiff } from '../diff/ImageDiff.tsx';
import { codeLinesOf, type DiffLayout } from '../diff/lines.ts';
import { factsOfFile } from '../review/wording.ts';

export function FileBody(props: { diff: FileDiff; layout: DiffLayout; comments: PendingComments }): JSX.Element {
  const lines = createMemo(() => codeLinesOf(props.diff.hunks));
  const endings = createMemo(() => new Set(lines().map(({ ending }) => ending)));
  const isAllCrlf = (): boolean => endings().has('crlf') && !endings().has('lf');
  const hub = useHub();
  const saved = createMemo(() => props.comments.saved());
  const commentsAt = createMemo(() => {
    const own = saved().filter(({ path }) => path === props.diff.path);
    return Map.groupBy(own, (comment) => lineOfComment(lines(), comment));
  });
  const adrift = (): number => commentsAt().get(undefined)?.length ?? 0;
  const isOneSided = (): boolean => props.diff.status === 'added' || props.diff.status === 'deleted';

  function facts(): string {
    const all = factsOfFile(props.diff);
    if (isAllCrlf()) all.push('CRLF');
    if (props.diff.truncated)
      all.push(`Only the first ${plural(lines().length, 'line')} fit here; open the file for the rest`);
    if (adrift() > 0) all.push(`${plural(adrift(), 'comment')} on lines not shown here, listed below`);
    return all.join(' · ');
  }

  return (
    <>
      <Show when={facts()}>
        <p class="changes-facts muted small">{facts()}</p>
      </Show>
      <Switch
        fallback={
          <Empty icon={<FileIcon />} title="No lines to show">
            {props.diff.truncated && 'Its first line is too long to load. Open the file itself.'}
            {!props.diff.truncated && (isOneSided() ? 'The file is empty.' : 'Its content is the same.')}
          </Empty>
        }
      >
        <Match when={props.diff.image}>{(image) => <ImageDiff image={image()} />}</Match>
        <Match when={props.diff.binary}>
          <Empty icon={<FileIcon />} title="Binary file">
            It is neither text nor a picture small enough to show. Open the file itself to check it.
          </Empty>
        </Match>
        <Match when={lines().length > 0}>
          <DiffLines
            path={props.diff.path}
            lines={lines()}
            layout={isOneSided() ? 'unified' : props.layout}
            marksCrlf={!isAllCrlf()}
            onComment={(line) =>
              hub.can('send') ? props.comments.begin(props.diff.path, line) : toast('This token cannot send comments.')
            }
            below={(line) => (
              <For each={commentsAt().get(line)}>
                {(comment) => <CommentCard comment={comment} comments={props.comments} />}
              </For>
            )}
          />
        </Match>
      </Switch>
    </>
  );
}
