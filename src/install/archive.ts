import { chmodSync, createReadStream, linkSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { extract, Parser } from 'tar';
import { errorMessage } from '../../protocol/text.ts';
import { flushToDisk } from '../system/replace-file.ts';
import { type ArchiveListing, Contents } from './archive-rules.ts';

const EXPANDED_BYTES = 2 * 1024 ** 3;
const BLOCK = 512;
const TRAILER = Buffer.alloc(2 * BLOCK);

async function* expand(file: string, signal: AbortSignal): AsyncGenerator<Buffer> {
  let size = 0;
  // A failure of either stream surfaces in the loop.
  for await (const chunk of pipeline(createReadStream(file), createGunzip({ chunkSize: 256 * 1024 }), () => {})) {
    signal.throwIfAborted();
    size += chunk.length;
    if (size > EXPANDED_BYTES) throw new Error('it expands to more than 2 GiB');
    yield chunk;
  }
}

/** Reads the whole archive without writing anything. */
async function inspect(file: string, root: string, signal: AbortSignal): Promise<ArchiveListing> {
  const contents = new Contents(root);
  const parser = new Parser({ strict: true });
  const drain = (): void => {
    for (let event = parser.next(); event; event = parser.next()) {
      if (event.type === 'entry') contents.add(event.entry);
    }
  };

  let size = 0;
  let tail = Buffer.alloc(0);
  for await (const chunk of expand(file, signal)) {
    size += chunk.length;
    tail = Buffer.concat([tail, chunk.subarray(-TRAILER.length)]).subarray(-TRAILER.length);
    parser.push(chunk);
    drain();
  }
  if (size % BLOCK !== 0 || !tail.equals(TRAILER)) throw new Error('it does not end as a complete tar file does');
  parser.end();
  drain();
  return contents.finish();
}

/** Unpacks a `.tar.gz` whose top directory is `root` into `into`, once every entry has passed the rules. */
export async function unpack(options: {
  file: string;
  root: string;
  into: string;
  signal: AbortSignal;
}): Promise<void> {
  const { file, root, into, signal } = options;
  const { filesAndDirectories, links } = await inspect(file, root, signal).catch((error: unknown) => {
    throw new Error(`refusing the archive: ${errorMessage(error)}`);
  });

  await extract({
    input: expand(file, signal),
    cwd: into,
    strict: true,
    dmode: 0o755,
    preserveOwner: false,
    noMtime: true,
    // `tar` will not link to a link, which shared libraries need. Made last, no link is ever written through.
    filter: (_path, entry) => entry.linkpath === undefined,
  });
  for (const link of links) {
    const path = join(into, link.path);
    mkdirSync(dirname(path), { recursive: true, mode: 0o755 });
    if (link.kind === 'symlink') symlinkSync(link.target, path);
    else linkSync(join(into, link.file), path);
  }
  for (const { path, kind, mode } of filesAndDirectories) {
    flushToDisk(join(into, path));
    // A directory that its owner cannot write could never be replaced.
    chmodSync(join(into, path), kind === 'directory' ? mode | 0o700 : mode);
  }
}
