import { HubError } from '../../system/errors.ts';
import {
  isPlaceholder,
  needsOwnArgument,
  PLACEHOLDER,
  type Placeholders,
  unknownPlaceholder,
} from '../config/placeholder-names.ts';

function lookUp(name: string, placeholders: Placeholders): string | string[] {
  if (isPlaceholder(name)) return placeholders[name]();
  throw new HubError('invalid_configuration', unknownPlaceholder(name));
}

/** One pass: a value that looks like a placeholder stays as it is. */
export function expandText(text: string, placeholders: Placeholders): string {
  return text.replace(PLACEHOLDER, (_, name: string) => {
    const value = lookUp(name, placeholders);
    if (typeof value === 'string') return value;
    throw new HubError('invalid_configuration', needsOwnArgument(name));
  });
}

export function expandArguments(words: string[], placeholders: Placeholders): string[] {
  return words.flatMap((word) =>
    word.match(PLACEHOLDER)?.[0] === word ? lookUp(word.slice(1, -1), placeholders) : expandText(word, placeholders),
  );
}
