import { join } from 'node:path';

/** The command that runs this program again: the executable, or Bun with the entry script. */
export function selfCommand(): string[] {
  if (Bun.isStandaloneExecutable) return [process.execPath];
  // The worker starts inside someone's repository, whose .env and bunfig.toml must not be loaded.
  return [process.execPath, '--no-env-file', '--config=/dev/null', Bun.main];
}

/** Where the built panel is: inside the executable, or in the source tree. */
export function panelDirectory(): string {
  return Bun.isStandaloneExecutable ? join(import.meta.dir, 'dist') : join(import.meta.dir, '../../panel/dist');
}
