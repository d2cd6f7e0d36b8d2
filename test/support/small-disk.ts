import { appendFileSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { BINARY, launch } from './binary.ts';
import { startHub, until } from './hub.ts';
import { needs } from './needs.ts';
import { tempDir } from './temp.ts';

/**
 * A small file system at `dataDir`, in a mount namespace that lasts until the test ends. `binary` runs the hub's
 * commands in there, and `seen` is the same folder as the test can reach it.
 */
export async function smallDisk(megabytes = 8) {
  needs('mount');
  const dataDir = tempDir();
  const mount = `mount -t tmpfs -o size=${megabytes}m,mode=700 tmpfs "$0" && echo mounted && exec sleep 3600`;
  const holder = launch(['-rm', 'sh', '-c', mount, dataDir], { binary: 'unshare' });
  onTestFinished(() => holder[Symbol.asyncDispose]());
  await until(() => holder.stdout.includes('mounted'), 'the small disk');
  const { pid } = holder.child;
  const binary = join(tempDir(), 'confined');
  writeFileSync(binary, `#!/bin/sh\nexec nsenter -t ${pid} -U -m --preserve-credentials '${BINARY}' "$@"\n`, {
    mode: 0o755,
  });
  const seen = `/proc/${pid}/root${dataDir}`;
  const free = () => statfsSync(seen).bavail * statfsSync(seen).bsize;
  /** Takes every block that is left, in a file named `ballast`. */
  function fill() {
    try {
      appendFileSync(join(seen, 'ballast'), Buffer.alloc(free() + 8192));
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error;
    }
  }
  return { dataDir, binary, seen, free, fill };
}

/** Starts a hub whose data directory is an 8 MB file system. */
export async function startHubOnSmallDisk() {
  const { dataDir, binary } = await smallDisk();
  return startHub({ dataDir, binary });
}
