/** `simplex-hub/client`, for Node 20 and Bun. */
import NodeWebSocket from 'ws';
import { errorMessage } from '../../protocol/text.ts';
import { type Connection, type ConnectOptions, connect as openSocket } from './core.ts';
import { findHub, type HubLocation } from './discover.ts';
import { type Prompt, prompt } from './prompt.ts';
import type { PromptOutcome } from './run-tracker.ts';

export type { Approval, Decision } from '../../protocol/approvals.ts';
export type { Entry } from '../../protocol/entries.ts';
export type { Session, SessionSpec } from '../../protocol/session.ts';
export type { ApprovalAnswer, ApprovalHandler } from './approver.ts';
export { type AppRouter, errorCode, type HubClient } from './core.ts';
export type { HubLocation, Prompt, PromptOutcome };
export { findHub };

const PROBE_MS = 10_000;

export type Hub = Connection & {
  url: string;
  /** Where the hub was found; `undefined` if it was named by its URL. */
  dataDir: string | undefined;
  /** Sends a prompt, hands its approvals to `onApproval`, and resolves when its run has ended. */
  prompt(request: Prompt): Promise<PromptOutcome>;
};

/** The socket retries for ever and hides why it fails, so one plain request comes first. */
async function probe(url: string, token: string): Promise<void> {
  if (!/^[\x21-\x7e]*$/.test(token)) throw new Error('the token must be printable ASCII without spaces');
  const response = await fetch(`${url}trpc/hub.info`, {
    headers: { authorization: `Bearer ${token}` },
    redirect: 'manual',
    // Bun would hand the token to HTTP_PROXY, even for loopback. The socket that follows is direct as well.
    proxy: false,
    signal: AbortSignal.timeout(PROBE_MS),
  }).catch((error: Error) => {
    throw new Error(`cannot reach a hub at ${url}: ${errorMessage(error.cause ?? error)}`, { cause: error });
  });
  await response.body?.cancel();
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
}

/**
 * Finds a hub and connects to it, or rejects with the reason. The connection then survives restarts of the hub, and
 * keeps the process alive until it is closed.
 */
export async function connect(options: HubLocation & Pick<ConnectOptions, 'onState'> = {}): Promise<Hub> {
  const { url, token, dataDir } = await findHub(options);
  await probe(url, token);
  const Socket = globalThis.WebSocket ?? (NodeWebSocket as unknown as typeof WebSocket);
  const connection = openSocket({ url, token, onState: options.onState, WebSocket: Socket });
  return { ...connection, url, dataDir, prompt: (request) => prompt(connection.client, request) };
}
