import { join } from 'node:path';

/** Read at start-up: once an upgrade has replaced the file, Linux reports its path with " (deleted)" appended. */
const EXECUTABLE = process.execPath;

/** The command that runs this program again: the executable, or Bun with the entry script. */
export function selfCommand(): string[] {
  if (Bun.isStandaloneExecutable) return [EXECUTABLE];
  // The worker starts inside someone's repository, whose .env and bunfig.toml must not be loaded.
  return [EXECUTABLE, '--no-env-file', '--config=/dev/null', Bun.main];
}

/** Where the built panel is: inside the executable, or in the source tree. */
export function panelDirectory(): string {
  return Bun.isStandaloneExecutable ? join(import.meta.dir, 'dist') : join(import.meta.dirname, '../../panel/dist');
}
