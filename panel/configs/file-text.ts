/** A file as the editor shows it: no byte-order mark, and one kind of line break. */
export function toEditor(file: string): string {
  return file.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
}

/** Edited text with the mark and line breaks of the file it came from, so that a save changes only what was typed. */
export function toFile(text: string, original: string): string {
  return (
    (original.startsWith('\uFEFF') ? '\uFEFF' : '') + (original.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text)
  );
}
