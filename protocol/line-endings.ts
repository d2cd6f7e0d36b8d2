export const toLf = (text: string): string => text.replaceAll('\r\n', '\n');

const LINE = /([^\n]*?)(\r?\n)/gy;

/** Lines that `old` has too keep their ending, and any other takes that of the line before it. */
function lineByLine(old: string, text: string, first: string): string {
  const known = Map.groupBy([...old.matchAll(LINE)].reverse(), ([, line]) => line);
  let ending = first;
  return text.replace(LINE, (_, line: string) => {
    ending = known.get(line)?.pop()?.[2] ?? ending;
    return line + ending;
  });
}

/** Gives `text` the line endings of the part of `file` that it replaces. A file without any has none to keep. */
export function withEndingsOf(file: string, start: number, end: number, text: string): string {
  const next = file.indexOf('\n', start);
  const newline = next >= 0 ? next : file.lastIndexOf('\n');
  if (newline < 0) return text;
  const ending = file[newline - 1] === '\r' ? '\r\n' : '\n';
  const old = file.slice(start, end);
  const mixed = old.includes('\r\n') && /(?<!\r)\n/.test(old);
  if (!mixed) return toLf(text).replaceAll('\n', ending);
  // Such as a patch or an HTTP fixture. A model that wrote any CRLF has seen where they belong.
  return text.includes('\r\n') ? text : lineByLine(old, text, ending);
}
