import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { type DownloadProgress, fetchChunks, fetchText } from './http.ts';
import type { Release } from './release.ts';

const CHECKSUMS_BYTES = 1024 * 1024;
const ARCHIVE_BYTES = 256 * 1024 * 1024;

export function checksumOf(name: string, checksums: string): string {
  const [digest, ...others] = checksums.split(/\r?\n/).flatMap((line) => {
    const [, hex, file] = /^([0-9a-f]{64}) [ *](.*)$/i.exec(line) ?? [];
    return hex && file === name ? [hex.toLowerCase()] : [];
  });
  if (!digest || others.length > 0) throw new Error(`SHA256SUMS must list ${name} exactly once`);
  return digest;
}

/** Saves the release's archive as `file`, and throws unless it has the published checksum. */
export async function downloadArchive(
  release: Release,
  file: string,
  options: { signal: AbortSignal; onProgress: (progress: DownloadProgress) => void },
): Promise<void> {
  const checksums = await fetchText({ url: release.checksumsUrl, maxBytes: CHECKSUMS_BYTES, signal: options.signal });
  const expected = checksumOf(release.archiveName, checksums);

  const hash = createHash('sha256');
  await using output = await open(file, 'wx', 0o600);
  for await (const chunk of fetchChunks({ url: release.archiveUrl, maxBytes: ARCHIVE_BYTES, ...options })) {
    hash.update(chunk);
    await output.writeFile(chunk);
  }
  const actual = hash.digest('hex');
  if (actual !== expected) {
    throw new Error(`checksum mismatch for ${release.archiveName}: expected ${expected}, got ${actual}`);
  }
}
