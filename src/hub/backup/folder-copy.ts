/** Copies a folder that a worker may be writing to, as it was at one moment, without following a link out of it. */
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { systemCode } from '../../system/errors.ts';

const TRIES = 50;
const PAUSE_MS = 20;
const CHUNK_BYTES = 1024 * 1024;
/** macOS refuses a link anywhere in the path with this flag. */
const O_NOFOLLOW_ANY = 0x2000_0000;

/** Files by relative path, and whatever is neither a file nor a folder. */
type Listing = { files: Map<string, fs.BigIntStats>; others: string[] };

function listFolder(root: string, leftOut: string[]): Listing {
  const listing: Listing = { files: new Map(), others: [] };
  const names = fs.readdirSync(root).filter((name) => !leftOut.includes(name));
  // The list grows as folders are met.
  for (const name of names) {
    const stats = fs.lstatSync(join(root, name), { bigint: true });
    if (stats.isFile()) listing.files.set(name, stats);
    else if (!stats.isDirectory()) listing.others.push(name);
    else for (const inner of fs.readdirSync(join(root, name))) names.push(join(name, inner));
  }
  return listing;
}

/** False if the file is no longer the one listed. `from` must be a real path. */
function copyListedFile(from: string, to: string, listed: fs.BigIntStats): boolean {
  using files = new DisposableStack();
  const isMac = process.platform === 'darwin';
  const flags = fs.constants.O_RDONLY | fs.constants.O_NONBLOCK | (isMac ? O_NOFOLLOW_ANY : fs.constants.O_NOFOLLOW);
  const source = files.adopt(fs.openSync(from, flags), fs.closeSync);
  // A folder above it may have become a link since the listing.
  if (!isMac && fs.readlinkSync(`/proc/self/fd/${source}`) !== from) return false;
  if (!fs.fstatSync(source).isFile()) return false;

  fs.mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
  const target = files.adopt(fs.openSync(to, 'wx', Number(listed.mode & 0o777n) | 0o400), fs.closeSync);
  const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, Number(listed.size)));
  for (let left = Number(listed.size); left > 0; ) {
    const count = fs.readSync(source, chunk, 0, Math.min(left, chunk.length), null);
    if (count === 0) return false;
    fs.writeFileSync(target, chunk.subarray(0, count));
    left -= count;
  }
  return true;
}

/** Appending does not spoil a copy of what came before. Replacing, rewriting, adding or removing a file may. */
function hasOnlyGrown(before: Listing, after: Listing): boolean {
  if (before.files.size !== after.files.size) return false;
  return [...before.files].every(([name, was]) => {
    const now = after.files.get(name);
    if (!now || now.ino !== was.ino || now.birthtimeNs !== was.birthtimeNs) return false;
    return now.size > was.size || (now.size === was.size && now.mtimeNs === was.mtimeNs);
  });
}

/** `null` if the folder changed meanwhile. */
function tryCopy(from: string, to: string, leftOut: string[]): Listing | null {
  try {
    const before = listFolder(from, leftOut);
    const isCopied = [...before.files].every(([name, stats]) =>
      copyListedFile(join(from, name), join(to, name), stats),
    );
    return isCopied && hasOnlyGrown(before, listFolder(from, leftOut)) ? before : null;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(systemCode(error) ?? '')) return null;
    throw error;
  }
}

/** `leftOut` names entries at the top. Resolves with the links and special files that were passed over. */
export async function copyWorkerFolder(from: string, to: string, leftOut: string[]): Promise<string[]> {
  for (let tries = 0; tries < TRIES; tries++) {
    const stats = fs.lstatSync(from, { throwIfNoEntry: false });
    if (!stats) return [];
    if (!stats.isDirectory()) return [from];
    const copied = tryCopy(from, to, leftOut);
    if (copied) return copied.others.map((name) => join(from, name));
    fs.rmSync(to, { recursive: true, force: true });
    await Bun.sleep(PAUSE_MS);
  }
  throw new Error(`${from} changed during each of ${TRIES} tries to copy it; stop that session and try again`);
}
