/** The small disk that test/support/offline.sh mounts. */
import { spawnSync } from 'node:child_process';
import { rmSync, statfsSync, statSync } from 'node:fs';
import { join } from 'node:path';

export const OFFLINE_FOLDER = '/var/tmp/simplex-offline';
export const DISK = join(OFFLINE_FOLDER, 'disk');
const BALLAST = join(DISK, 'ballast');

/** Takes all that is free but `spareBytes`. Others write meanwhile, so it may have to be repeated. */
export function fillDisk(spareBytes = 0) {
  const { bavail, bsize } = statfsSync(DISK);
  const offset = statSync(BALLAST, { throwIfNoEntry: false })?.size ?? 0;
  const length = bavail * bsize - spareBytes;
  if (length > 0) spawnSync('fallocate', ['--offset', offset, '--length', length, BALLAST].map(String));
}

export const freeDisk = () => rmSync(BALLAST, { force: true });
