export const MAX_TITLE_LENGTH = 200;
const TAKEN_TITLE_LENGTH = 80;

/** What a person calls a session. A subagent goes by the start of its UUID. */
export function sessionName(id: string): string {
  return id.replace(/^subagent-([0-9a-f]{8})-[0-9a-f-]{27}$/, 'Subagent $1');
}

/** A title from the start of a message, on one line; `null` if it has no words. */
export function titleFrom(message: string): string | null {
  const start = message.trimStart().slice(0, 10 * TAKEN_TITLE_LENGTH);
  const characters = [...start.replace(/[\s\p{Cc}]+/gu, ' ').trim()];
  if (characters.length <= TAKEN_TITLE_LENGTH) return characters.join('') || null;
  return `${characters
    .slice(0, TAKEN_TITLE_LENGTH - 1)
    .join('')
    .trimEnd()}…`;
}
