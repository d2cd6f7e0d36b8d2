import { HubError } from '../../system/errors.ts';
import { notOneOf } from '../config/problems.ts';

/** A list stands for any number of arguments, so its placeholder must be a whole argument. */
export type Placeholders = Record<string, () => string | string[]>;

/** `${NAME}` belongs to a shell in the template. */
const PLACEHOLDER = /(?<!\$)\{([A-Za-z_][\w-]*)\}/g;

function lookUp(name: string, placeholders: Placeholders): string | string[] {
  const read = Object.hasOwn(placeholders, name) ? placeholders[name] : undefined;
  if (read) return read();
  throw new HubError('invalid_configuration', notOneOf('launcher placeholder', name, Object.keys(placeholders)));
}

/** One pass: a value that looks like a placeholder stays as it is. */
export function expandText(text: string, placeholders: Placeholders): string {
  return text.replace(PLACEHOLDER, (_, name: string) => {
    const value = lookUp(name, placeholders);
    if (typeof value === 'string') return value;
    throw new HubError('invalid_configuration', `launcher placeholder {${name}} must be an argument of its own`);
  });
}

export function expandArguments(words: string[], placeholders: Placeholders): string[] {
  return words.flatMap((word) =>
    word.match(PLACEHOLDER)?.[0] === word ? lookUp(word.slice(1, -1), placeholders) : expandText(word, placeholders),
  );
}
