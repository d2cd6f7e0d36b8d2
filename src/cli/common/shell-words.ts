import { revealHidden } from '../../../protocol/text.ts';

/** Words as a person would type them into a shell, for advice that is meant to be copied. */
export function shellLine(words: string[]): string {
  const quote = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return revealHidden(words.map(quote).join(' '));
}
