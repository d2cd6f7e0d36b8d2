/** Runs test files in a network that has only a loopback, since third-party agents call home. */
import { fileURLToPath } from 'node:url';
import { ForksPoolWorker } from 'vitest/node';

class OfflineWorker extends ForksPoolWorker {
  name = 'offline';

  /** A fork starts `process.execPath`, and Vitest has no setting for that. */
  start() {
    const { execPath } = process;
    this.env.OFFLINE_PROGRAM = execPath;
    process.execPath = fileURLToPath(new URL('offline.sh', import.meta.url));
    try {
      return super.start();
    } finally {
      process.execPath = execPath;
    }
  }
}

export const offlinePool = { name: 'offline', createPoolWorker: (options) => new OfflineWorker(options) };
