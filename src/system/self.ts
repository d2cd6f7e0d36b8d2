import { dirname, join } from 'node:path';

/** Read at start-up: once an upgrade has replaced the file, Linux reports its path with " (deleted)" appended. */
const EXECUTABLE = process.execPath;
const EMBEDDED_ROOT = '/$bunfs/root';

/** The command that runs this program again: the executable, or Bun with the entry script. */
export function selfCommand(): string[] {
  if (Bun.isStandaloneExecutable) return [EXECUTABLE];
  // The worker starts inside someone's repository, whose .env and bunfig.toml must not be loaded.
  return [EXECUTABLE, '--no-env-file', '--config=/dev/null', Bun.main];
}

/** A file inside the executable, by the end of its path. How much of the rest is kept depends on how that was built. */
export function embeddedPath(ending: string): string {
  const names = Bun.embeddedFiles.map((file) => ('name' in file ? String(file.name) : ''));
  const name = names.find((each) => `/${each}`.endsWith(`/${ending}`));
  if (!name) throw new Error(`this executable was built without ${ending}`);
  return join(EMBEDDED_ROOT, name);
}

/** Where the built panel is: inside the executable, or in the source tree. */
export function panelDirectory(): string {
  if (Bun.isStandaloneExecutable) return dirname(embeddedPath('dist/index.html'));
  return join(import.meta.dirname, '../../panel/dist');
}
