import { createTRPCClient, createWSClient, isTRPCClientError, type TRPCClient, wsLink } from '@trpc/client';
import type { AppRouter } from '../app.ts';

export type { AppRouter };
export type HubClient = TRPCClient<AppRouter>;

export type ConnectOptions = {
  /** The hub's base URL, such as `http://127.0.0.1:8800/`. */
  url: string;
  token?: string;
  onState?: (state: 'connected' | 'disconnected') => void;
  /** For runtimes without a global one. */
  WebSocket?: typeof WebSocket;
};

export type HubConnection = { client: HubClient; close(): Promise<void> };

const MAX_RETRY_DELAY_MS = 2000;

/** Connects over one WebSocket, which reconnects by itself and resumes subscriptions where they left off. */
export function connect(options: ConnectOptions): HubConnection {
  const base = new URL(options.url);
  const socket = createWSClient({
    url: `${base.origin.replace(/^http/, 'ws')}${base.pathname.replace(/\/*$/, '/')}trpc`,
    // Sent in the first message, so the token stays out of URLs and proxy logs.
    connectionParams: { token: options.token ?? '' },
    WebSocket: options.WebSocket,
    retryDelayMs: (attempt) => Math.min(100 * 2 ** attempt, MAX_RETRY_DELAY_MS),
    keepAlive: { enabled: true, intervalMs: 15_000, pongTimeoutMs: 15_000 },
    onOpen: () => options.onState?.('connected'),
    onClose: () => options.onState?.('disconnected'),
  });
  return { client: createTRPCClient<AppRouter>({ links: [wsLink({ client: socket })] }), close: () => socket.close() };
}

/** The tRPC code of a failed call, such as `CONFLICT`; `undefined` if the hub gave none, as when the link dropped. */
export function errorCode(error: unknown): string | undefined {
  return isTRPCClientError<AppRouter>(error) ? error.data?.code : undefined;
}
