import Pencil from 'lucide-solid/icons/pencil';
import Trash from 'lucide-solid/icons/trash';
import { type JSX, Show } from 'solid-js';
import { Revealed } from '../../transcript/tools/Revealed.tsx';
import { IconButton } from '../../ui/Button.tsx';
import { readablePath } from '../review/wording.ts';
import type { PendingComment, PendingComments } from './pending.ts';
import './comments.css';

export function CommentPlace(props: { comment: PendingComment }): JSX.Element {
  return (
    <p class="muted small truncate">
      <bdi>{readablePath(props.comment.path)}</bdi>, {props.comment.side === 'old' && 'removed '}line{' '}
      {props.comment.line}:{' '}
      <code>
        <Revealed text={props.comment.quote.trim()} />
      </code>
    </p>
  );
}

/** `placed` names the file and line, for a comment that is shown away from them. */
export function CommentCard(props: {
  comment: PendingComment;
  comments: PendingComments;
  placed?: boolean;
}): JSX.Element {
  return (
    <div class="changes-comment row">
      <div class="grow">
        <Show when={props.placed}>
          <CommentPlace comment={props.comment} />
        </Show>
        <p class="changes-comment-text">{props.comment.text}</p>
      </div>
      <IconButton label="Edit comment" onClick={() => props.comments.edit(props.comment)}>
        <Pencil />
      </IconButton>
      <IconButton label="Remove comment" onClick={() => props.comments.remove([props.comment])}>
        <Trash />
      </IconButton>
    </div>
  );
}
