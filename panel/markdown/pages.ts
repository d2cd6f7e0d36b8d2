/** The most text that one message or output puts in the page at a time. */
export const PAGE_CHARS = 32_000;

/** Where each page starts. Pages end at a paragraph or a line where one is near, and never inside a character. */
export function pageStarts(text: string): number[] {
  const starts = [0];
  for (let start = 0; text.length - start > PAGE_CHARS; starts.push(start)) {
    const from = start + PAGE_CHARS / 2;
    const tail = text.slice(from, start + PAGE_CHARS);
    const breakAt = ['\n\n', '\n', ' '].map((mark) => tail.lastIndexOf(mark) + mark.length).find((end) => end > 1);
    start = from + (breakAt ?? tail.length - (/[\ud800-\udbff]$/.test(tail) ? 1 : 0));
  }
  return starts;
}

const FENCE_LINE = /(?<![^\r\n]) {0,3}(`{3,}|~{3,})([^`\r\n]{0,200})(?![^\r\n])/g;

/** The line that opened a code fence still open at the end of `markdown`, with its newline; `""` if none is. */
export function openFence(markdown: string): string {
  let open: { line: string; marks: string } | null = null;
  for (const [line, marks = '', info = ''] of markdown.matchAll(FENCE_LINE)) {
    if (!open) open = { line, marks };
    else if (marks.startsWith(open.marks) && info.trim() === '') open = null;
  }
  return open ? `${open.line}\n` : '';
}
