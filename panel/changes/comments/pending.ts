import type { Accessor } from 'solid-js';
import type { LineComment } from '../../../protocol/changes.ts';
import type { Session } from '../../../protocol/session.ts';
import { newRequestId } from '../../composer/request-id.ts';
import { createStored } from '../../hub/stored.ts';
import { type CodeLine, nearestLine, placeOfLine } from '../diff/lines.ts';
import { reviewStoreName } from '../summary/stored-names.ts';

const QUOTE_CHARS = 200;

/** `quote` is the start of the line, by which it is found again. */
export type PendingComment = LineComment & { id: string; quote: string };

type Stored = { saved: PendingComment[]; draft: PendingComment | null };

export type PendingComments = {
  saved: Accessor<PendingComment[]>;
  /** The one being written or edited. */
  draft: Accessor<PendingComment | null>;
  begin: (path: string, line: CodeLine) => void;
  edit: (comment: PendingComment) => void;
  type: (text: string) => void;
  save: () => void;
  cancel: () => void;
  remove: (comments: PendingComment[]) => void;
};

/** The comment's line in a diff that may have changed since, unless that line is gone. */
export function lineOfComment(lines: CodeLine[], comment: PendingComment): CodeLine | undefined {
  return nearestLine(lines, (line) => {
    const place = placeOfLine(line);
    const isAlike = place.side === comment.side && line.text.slice(0, QUOTE_CHARS) === comment.quote;
    return isAlike ? Math.abs(place.line - comment.line) : Number.POSITIVE_INFINITY;
  });
}

/** Comments that the agent has not been sent. They survive a reload, half written too, and are the same in every tab. */
export function createPendingComments(session: Session): PendingComments {
  const [stored, store] = createStored<Stored>(reviewStoreName(session, 'comments'), { saved: [], draft: null });

  /** Turning to another line keeps what was typed for the last. */
  function withDraftSaved(): PendingComment[] {
    const { saved, draft } = stored();
    if (!draft?.text.trim()) return saved;
    const at = saved.findIndex(({ id }) => id === draft.id);
    return at < 0 ? [...saved, draft] : saved.with(at, draft);
  }

  return {
    saved: () => stored().saved,
    draft: () => stored().draft,
    begin(path, line) {
      const quote = line.text.slice(0, QUOTE_CHARS);
      store({
        saved: withDraftSaved(),
        draft: { path, ...placeOfLine(line), id: newRequestId(), quote, text: '' },
      });
    },
    edit(comment) {
      const saved = withDraftSaved();
      store({ saved, draft: saved.find(({ id }) => id === comment.id) ?? null });
    },
    type(text) {
      const { saved, draft } = stored();
      if (draft) store({ saved, draft: { ...draft, text } });
    },
    save: () => store({ saved: withDraftSaved(), draft: null }),
    cancel: () => store({ ...stored(), draft: null }),
    remove(comments) {
      // By text too: one that was edited while it was being sent is still to send.
      const isNamed = (each: PendingComment): boolean =>
        comments.some(({ id, text }) => id === each.id && text === each.text);
      store({ ...stored(), saved: stored().saved.filter((each) => !isNamed(each)) });
    },
  };
}
