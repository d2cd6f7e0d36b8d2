import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { parse } from 'jsonc-parser';
import { asObject, asString } from '../../protocol/json.ts';
import { TOKEN_PREFIX } from '../../protocol/sign-in.ts';

export type HubLocation = {
  /** The hub's base URL. Default: `SIMPLEX_HUB_URL`, or else the hub that is running in `dataDir`. */
  url?: string;
  /** Default: `SIMPLEX_HUB_TOKEN` for a hub named by its URL. A local hub gets that if it is a named token, or else its own. */
  token?: string;
  /** A local hub's data directory. Default: `~/.simplex/hub`. */
  dataDir?: string;
};

export class NoHubError extends Error {
  constructor(dataDir: string) {
    super(`no hub is running in ${dataDir}; start one with "simplex-hub", or name another data directory`);
  }
}

function resolveFrom(base: string, path: string): string {
  return resolve(base, path.replace(/^~(?=\/|$)/, homedir));
}

async function readObject(path: string): Promise<Record<string, unknown> | undefined> {
  try {
    return asObject(parse(new TextDecoder().decode(await readFile(path))));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code?.match(/^ENO(ENT|TDIR)$/)) return undefined;
    throw error;
  }
}

/** Where a hub started without flags keeps its data: its settings file may move that. */
async function defaultDataDir(): Promise<string> {
  const usual = join(homedir(), '.simplex/hub');
  const settings =
    (await readObject(join(usual, 'hub.config.jsonc'))) ?? (await readObject(join(usual, 'hub.config.json')));
  return resolveFrom(usual, asString(settings?.dataDir));
}

function isRunning(pid: unknown): boolean {
  try {
    return typeof pid === 'number' && pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** A job that was given a named token is held to it on the hub's machine too. Any other may be another hub's panel token. */
function namedTokenInEnvironment(): string | undefined {
  const token = process.env.SIMPLEX_HUB_TOKEN;
  return token?.trim().startsWith(TOKEN_PREFIX) ? token : undefined;
}

/** A hub's address and token. A token read from a data directory is only ever paired with that directory's address. */
export async function findHub(location: HubLocation = {}): Promise<{ url: string; token: string; dataDir?: string }> {
  // An unset variable must not select the default hub.
  for (const name of ['url', 'dataDir'] as const) if (location[name] === '') throw new Error(`${name} is empty`);
  const url = location.url ?? (location.dataDir === undefined ? process.env.SIMPLEX_HUB_URL : undefined);
  if (url) {
    const parsed = URL.canParse(url) ? new URL(url) : undefined;
    if (!parsed || !/^https?:$/.test(parsed.protocol))
      throw new Error("the hub's URL must start with http:// or https://");
    // What `simplex-hub url` prints can be used as it is.
    const token = location.token ?? parsed.searchParams.get('token') ?? process.env.SIMPLEX_HUB_TOKEN ?? '';
    return { url: parsed.origin + parsed.pathname.replace(/\/*$/, '/'), token };
  }

  const dataDir = location.dataDir === undefined ? await defaultDataDir() : resolveFrom('.', location.dataDir);
  const address = await readObject(join(dataDir, 'hub.address.json'));
  // A killed hub leaves its file behind, and someone else may have its port by now.
  if (!address || !isRunning(address.pid)) throw new NoHubError(dataDir);
  const token = location.token ?? namedTokenInEnvironment() ?? asString(address.token);
  return { url: asString(address.url), token, dataDir };
}
