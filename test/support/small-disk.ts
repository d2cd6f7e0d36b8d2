import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BINARY } from './binary.ts';
import { startHub } from './hub.ts';
import { needs } from './needs.ts';
import { tempDir } from './temp.ts';

/** Starts a hub whose data directory is an 8 MB file system, in a mount namespace that ends with it. */
export function startHubOnSmallDisk() {
  needs('mount');
  const dataDir = tempDir();
  const binary = join(tempDir(), 'confined');
  const script = `#!/bin/sh\nexec unshare -rm sh -c 'mount -t tmpfs -o size=8m tmpfs "$0" && exec "$@"' ${dataDir} ${BINARY} "$@"\n`;
  writeFileSync(binary, script, { mode: 0o755 });
  return startHub({ dataDir, binary });
}
