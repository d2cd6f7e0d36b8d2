import type { TRPCError } from '@trpc/server';
import { createHTTPHandler } from '@trpc/server/adapters/standalone';
import { getWSConnectionHandler } from '@trpc/server/adapters/ws';
import { type WebSocket, WebSocketServer } from 'ws';
import type { Refusal } from '../../src/hub/access/access.ts';
import { refuseUpgrade, sendJson } from '../../src/hub/http/listener.ts';
import { closeSocket, keepAlive } from '../../src/hub/http/sockets.ts';
import type { OperatorApi } from '../../src/hub/routes/main-routes.ts';
import type { Services } from '../../src/hub/wiring/services.ts';
import { HubError } from '../../src/system/errors.ts';
import { appRouter } from '../app.ts';
import { trustedContext } from '../caller.ts';
import type { RestHandler } from '../rest/app.ts';
import type { Context } from '../trpc.ts';
import { encoderFor } from './encoder.ts';

/** Unsent bytes at which a client's subscriptions wait for it. */
const HIGH_WATER_BYTES = 1024 * 1024;
/** Unsent bytes at which a client that keeps asking without reading is cut off. */
const MAX_UNSENT_BYTES = 128 * 1024 * 1024;
const DRAIN_POLL_MS = 5;
const MAX_CLIENTS = 2048;
/** Sockets that have yet to send their token in tRPC's connection parameters, and how long they get. */
const MAX_ANONYMOUS = 32;
const SIGN_IN_MS = 5000;
const MAX_BATCH_CALLS = 256;

function refusalBody({ status, message }: Refusal): object {
  const [code, number] = status === 401 ? ['UNAUTHORIZED', -32001] : ['FORBIDDEN', -32003];
  return { error: { message, code: number, data: { code, httpStatus: status, hubCode: null } } };
}

async function drained(socket: WebSocket, signal: AbortSignal): Promise<void> {
  while (socket.bufferedAmount > HIGH_WATER_BYTES && !signal.aborted) await Bun.sleep(DRAIN_POLL_MS);
}

/** Serves the router over HTTP and WebSocket, behind the hub's access check. */
export function mountRouter(hub: Services): OperatorApi {
  const { access, logger, settings } = hub;
  const { maxMessageBytes, pingIntervalMs } = settings.limits;
  const onError = ({ error, path }: { error: TRPCError; path: string | undefined }): void => {
    const isOurFault = error.code === 'INTERNAL_SERVER_ERROR' && !(error.cause instanceof HubError);
    logger[isOurFault ? 'error' : 'debug'](`${path ?? 'tRPC'}: ${error.message}`);
  };

  const serveHttp = createHTTPHandler({
    router: appRouter,
    basePath: '/trpc/',
    maxBodySize: maxMessageBytes,
    maxBatchSize: MAX_BATCH_CALLS,
    allowMethodOverride: true,
    createContext: () => trustedContext(hub),
    responseMeta: () => ({ headers: { 'cache-control': 'no-store' } }),
    onError,
  });

  const server = new WebSocketServer({ noServer: true, maxPayload: maxMessageBytes });
  const signedIn = new WeakSet<WebSocket>();
  const anonymous = new Set<WebSocket>();
  const handlerFor = (socket: WebSocket) =>
    getWSConnectionHandler({
      wss: server,
      experimental_encoder: encoderFor({
        hasRoom: () => socket.readyState === socket.OPEN && socket.bufferedAmount <= HIGH_WATER_BYTES,
        send: (frame) => socket.send(frame),
      }),
      router: appRouter,
      createContext: ({ info }): Context => {
        const authorised = signedIn.has(socket) || access.accepts(info.connectionParams?.token);
        if (authorised) anonymous.delete(socket);
        return { ...trustedContext(hub), authorised, drained: (signal) => drained(socket, signal) };
      },
      onError,
    });

  let rest: Promise<RestHandler> | undefined;

  return {
    async restRequest(request, response) {
      rest ??= import('../rest/app.ts').then(({ createRestHandler }) => createRestHandler(hub));
      await (await rest)(request, response);
    },

    trpcRequest(request, response, url) {
      const refusal = access.check(request, url);
      if (refusal) sendJson(response, refusal.status, refusalBody(refusal));
      else serveHttp(request, response);
    },

    trpcUpgrade({ request, socket, head, url }) {
      const refusal = access.check(request, url);
      const signsInLater = refusal?.status === 401 && url.searchParams.get('connectionParams') === '1';
      if (refusal && !signsInLater) return refuseUpgrade(socket, refusal.status);
      if (server.clients.size >= MAX_CLIENTS) return refuseUpgrade(socket, 503);
      server.handleUpgrade(request, socket, head, (client) => {
        if (!signsInLater) signedIn.add(client);
        else {
          // The oldest gives way, so that idle strangers cannot keep an operator out.
          if (anonymous.size >= MAX_ANONYMOUS) anonymous.values().next().value?.terminate();
          anonymous.add(client);
          const timer = setTimeout(
            () => anonymous.has(client) && closeSocket(client, 1008, 'no valid token'),
            SIGN_IN_MS,
          );
          client.once('close', () => {
            clearTimeout(timer);
            anonymous.delete(client);
          });
        }
        client.on('message', () => client.bufferedAmount > MAX_UNSENT_BYTES && client.terminate());
        keepAlive(client, pingIntervalMs);
        handlerFor(client)(client, request);
      });
    },

    close() {
      for (const client of server.clients) client.terminate();
    },
  };
}
