/** Whether every word of `query` occurs somewhere in `text`, in any case and order. */
export function hasWords(text: string, query: string): boolean {
  const haystack = text.toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => haystack.includes(word));
}

/** The last segment of a path. */
export function folderName(path: string): string {
  return path.split(/[/\\]/).findLast(Boolean) ?? path;
}
