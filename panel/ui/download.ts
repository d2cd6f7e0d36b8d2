/** Long enough for the browser to have opened the file. */
const REVOKE_AFTER_MS = 60_000;

/** Saves the texts as one file. Each becomes a blob at once, which the browser may keep on disk. */
export async function download(name: string, texts: AsyncIterable<string>): Promise<void> {
  const parts: Blob[] = [];
  for await (const text of texts) parts.push(new Blob([text]));
  const href = URL.createObjectURL(new Blob(parts, { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_AFTER_MS);
}
