import { asObject } from '../../protocol/json.ts';
import { TOKEN_PREFIX } from '../../protocol/sign-in.ts';
import { errorMessage } from '../../protocol/text.ts';
import { findHub, type HubLocation, NoHubError } from './discover.ts';

const PROBE_MS = 10_000;

/** Finds a hub and has it answer one plain request: a socket would retry for ever and hide why it fails. */
export async function probeHub(location: HubLocation): ReturnType<typeof findHub> {
  const found = await findHub(location);
  const { url, token, dataDir } = found;
  if (!/^[\x21-\x7e]*$/.test(token)) throw new Error('the token must be printable ASCII without spaces');
  const response = await fetch(`${url}trpc/hub.info`, {
    headers: { authorization: `Bearer ${token}` },
    redirect: 'manual',
    // Bun would hand the token to HTTP_PROXY, even for loopback. The socket that follows is direct as well.
    proxy: false,
    signal: AbortSignal.timeout(PROBE_MS),
  }).catch((error: Error) => {
    const reason = error.cause ?? error;
    // A killed hub leaves its address behind, and after a reboot another process may have its pid.
    if (dataDir !== undefined && asObject(reason).code === 'ECONNREFUSED') throw new NoHubError(dataDir);
    throw new Error(`cannot reach a hub at ${url}: ${errorMessage(reason)}`, { cause: error });
  });
  await response.body?.cancel();
  if (response.status === 401 && token.startsWith(TOKEN_PREFIX)) {
    const advice = dataDir === undefined ? 'ask an admin for a new one' : 'replace or unset SIMPLEX_HUB_TOKEN';
    throw new Error(
      `the hub at ${url} refused the token, which has expired, was revoked or is another hub's; ${advice}`,
    );
  }
  if (response.status === 401) {
    throw new Error(
      `the hub at ${url} ${token ? 'refused the token' : 'needs a token'}; set SIMPLEX_HUB_TOKEN to its own`,
    );
  }
  if (response.status === 403)
    throw new Error(`the hub at ${url} does not answer to that name; see panel.allowedHosts`);
  if (!response.ok || !response.headers.get('content-type')?.includes('json')) {
    throw new Error(`${url} did not answer as a hub does (HTTP ${response.status})`);
  }
  return found;
}
