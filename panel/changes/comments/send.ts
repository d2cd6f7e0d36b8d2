import type { ChangeList, LineComment } from '../../../protocol/changes.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { type CodeLine, codeLinesOf, placeOfLine } from '../diff/lines.ts';
import { lineOfComment, type PendingComment } from './pending.ts';

/** As many as the hub quotes lines for. */
const MAX_PLACED = 200;

function inWords({ path, line, side, quote, text }: PendingComment): string {
  const place = `${path}, ${side === 'old' ? 'removed line' : 'line'} ${line} of an earlier diff`;
  return `${place}:\n> ${quote}\n${text}`;
}

/**
 * The hub reads every line number in one diff, and the comments may come from several. So each is found again in
 * `list`. One whose line is not there goes with the words that it was written on.
 */
export async function sendComments(
  client: HubClient,
  id: string,
  list: ChangeList | undefined,
  pending: PendingComment[],
): Promise<void> {
  const range = { from: list?.from, to: list?.to };
  async function linesOf(path: string): Promise<CodeLine[]> {
    if (!list?.files.some((file) => file.path === path)) return [];
    return codeLinesOf((await client.changes.diff.query({ id, path, ...range })).hunks);
  }

  const comments: LineComment[] = [];
  const strays: string[] = [];
  for (const [path, ofFile] of Map.groupBy(pending, (comment) => comment.path)) {
    const lines = await linesOf(path);
    for (const comment of ofFile) {
      const line = comments.length < MAX_PLACED && lineOfComment(lines, comment);
      if (line) comments.push({ path, text: comment.text, ...placeOfLine(line) });
      else strays.push(inWords(comment));
    }
  }
  const text = strays.length > 0 ? ['Please address these comments on your changes.', ...strays].join('\n\n') : '';
  if (comments.length > 0) await client.changes.comment.mutate({ id, ...range, comments, text });
  else await client.session.send.mutate({ id, content: [{ type: 'text', modality: 'text', raw: text }] });
}
