import { errorMessage } from '../../protocol/text.ts';

const HEADERS = { 'User-Agent': 'simplex-hub-worker-installer', Accept: 'application/vnd.github+json' };

/** `total` is unknown when the server does not state it. */
export type DownloadProgress = { received: number; total: number | undefined };

type Download = {
  url: string;
  maxBytes: number;
  signal: AbortSignal;
  onProgress?: (progress: DownloadProgress) => void;
};

/** Runs `work` under a signal that also fires after `ms`, and then names `task` as the cause. */
export async function withDeadline<Result>(
  { task, ms, signal }: { task: string; ms: number; signal: AbortSignal },
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const deadline = AbortSignal.timeout(ms);
  try {
    return await work(AbortSignal.any([signal, deadline]));
  } catch (error) {
    throw deadline.aborted ? new Error(`${task} took more than ${ms / 1000} s`) : error;
  }
}

function statusHint(status: number): string {
  if (status === 404) return '; no such release or file is published';
  return status === 403 || status === 429 ? '; the server may be limiting requests, so try again later' : '';
}

/** One GET, never retried and without credentials. */
export async function* fetchChunks({ url, maxBytes, signal, onProgress }: Download): AsyncGenerator<Uint8Array> {
  const tooLarge = `it is larger than ${maxBytes / 2 ** 20} MiB`;
  try {
    const response = await fetch(url, { headers: HEADERS, signal, keepalive: false });
    if (!response.ok) throw new Error(`HTTP ${response.status}${statusHint(response.status)}`);
    const total = Number(response.headers.get('content-length')) || undefined;
    if (total !== undefined && total > maxBytes) throw new Error(tooLarge);
    let received = 0;
    for await (const chunk of response.body ?? []) {
      received += chunk.length;
      if (received > maxBytes) throw new Error(tooLarge);
      onProgress?.({ received, total });
      yield chunk;
    }
  } catch (error) {
    // Bun appends advice meant for programmers.
    throw new Error(`cannot download ${url}: ${errorMessage(error).replace(/\. For more information.*/s, '')}`);
  }
}

export async function fetchText(download: Download): Promise<string> {
  return new TextDecoder().decode(Buffer.concat(await Array.fromAsync(fetchChunks(download))));
}
