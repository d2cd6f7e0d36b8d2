import { quoteWord } from '../../../protocol/shell-quoting.ts';
import { revealHidden } from '../../../protocol/text.ts';

/** Words as a person would type them into a shell, for advice that is meant to be copied. */
export function shellLine(words: string[]): string {
  return revealHidden(words.map(quoteWord).join(' '));
}
