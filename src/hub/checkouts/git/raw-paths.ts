/** A path from the root of a repository, with a character for each byte, since a name need not be UTF-8. */
export type RawPath = string;

export function shownPath(path: RawPath): string {
  return Buffer.from(path, 'latin1').toString();
}

export function rawPath(shown: string): RawPath {
  return Buffer.from(shown).toString('latin1');
}

/** For the file system. */
export function pathBytes(root: string, path: RawPath): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, 'latin1')]);
}

/** For a command's `-z --stdin`. */
export function nulSeparated(fields: Iterable<string>): Buffer {
  return Buffer.from([...fields].map((field) => `${field}\0`).join(''), 'latin1');
}

/** The folders above a path, outermost first. */
export function foldersAbove(path: RawPath): RawPath[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** A line of an ignore file that matches this path alone. */
export function ignoreLineFor(path: RawPath): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}\n`;
}

/** For a sentence. */
export function namePaths(paths: string[], most = 10): string {
  const named = paths.slice(0, most).join(', ');
  return paths.length > most ? `${named} and ${paths.length - most} more` : named;
}
