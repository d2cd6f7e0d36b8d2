import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { installedEntryAt } from './files.ts';

const SYSTEM_DIRECTORIES = new Set([
  ...['/', '/bin', '/sbin', '/lib', '/lib64', '/etc', '/var', '/opt', '/tmp', '/home', '/root', '/srv'],
  ...['/dev', '/proc', '/sys', '/run', '/usr', '/usr/local', '/usr/lib64', '/usr/libexec'],
  ...['bin', 'sbin', 'lib', 'share'].flatMap((name) => [`/usr/${name}`, `/usr/local/${name}`]),
]);

function resolveExisting(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(resolveExisting(dirname(path)), basename(path));
}

/** The canonical path to install into. The whole directory gets replaced, so no flag overrides a refusal. */
export function resolveDestination(given: string, places: { home: string; cwd: string }): string {
  const absolute = resolve(
    places.cwd,
    given.replace(/^~(?=\/|$)/, () => places.home),
  );
  const path = join(resolveExisting(dirname(absolute)), basename(absolute));
  const refuse = (reason: string): never => {
    throw new Error(`refusing to install into ${JSON.stringify(path)}: ${reason}. Name another with --directory`);
  };

  if (/\p{Cc}/u.test(path)) refuse('the path holds a control character');
  if (SYSTEM_DIRECTORIES.has(path)) refuse('it is a system directory');
  for (const [name, place] of Object.entries({ home: places.home, current: places.cwd })) {
    if (`${resolveExisting(place)}/`.startsWith(`${path}/`)) refuse(`it is or holds the ${name} directory`);
  }
  const found = installedEntryAt(path);
  if (found?.isSymbolicLink()) refuse('it is a symbolic link');
  if (found && !found.isDirectory()) refuse('it is not a directory');
  return path;
}
