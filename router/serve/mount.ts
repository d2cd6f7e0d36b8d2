import type { IncomingMessage } from 'node:http';
import type { TRPCError } from '@trpc/server';
import { createHTTPHandler } from '@trpc/server/adapters/standalone';
import { getWSConnectionHandler } from '@trpc/server/adapters/ws';
import { type WebSocket, WebSocketServer } from 'ws';
import { isRefusal, type Refusal } from '../../src/hub/access/access.ts';
import { type Holder, TOKEN_ENDED, tieTo } from '../../src/hub/access/holder.ts';
import { refuseUpgrade, sendJson } from '../../src/hub/http/listener.ts';
import { closeSocket, keepAlive } from '../../src/hub/http/sockets.ts';
import type { OperatorApi } from '../../src/hub/routes/main-routes.ts';
import type { Services } from '../../src/hub/wiring/services.ts';
import { HubError } from '../../src/system/errors.ts';
import { appRouter } from '../app.ts';
import { contextOf } from '../caller.ts';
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

  const requesters = new WeakMap<IncomingMessage, Holder>();
  const serveHttp = createHTTPHandler({
    router: appRouter,
    basePath: '/trpc/',
    maxBodySize: maxMessageBytes,
    maxBatchSize: MAX_BATCH_CALLS,
    allowMethodOverride: true,
    createContext: ({ req }) => contextOf(hub, requesters.get(req)),
    responseMeta: () => ({ headers: { 'cache-control': 'no-store' } }),
    onError,
  });

  const server = new WebSocketServer({ noServer: true, maxPayload: maxMessageBytes });
  const anonymous = new Set<WebSocket>();
  const signIn = (socket: WebSocket, holder: Holder | undefined): Holder | undefined => {
    if (!holder) return undefined;
    anonymous.delete(socket);
    tieTo(holder, socket, () => closeSocket(socket, ...TOKEN_ENDED));
    return holder;
  };
  const handlerFor = (socket: WebSocket, known: Holder | undefined) =>
    getWSConnectionHandler({
      wss: server,
      experimental_encoder: encoderFor({
        hasRoom: () => socket.readyState === socket.OPEN && socket.bufferedAmount <= HIGH_WATER_BYTES,
        send: (frame) => socket.send(frame),
      }),
      router: appRouter,
      createContext: ({ info }): Context => {
        // An open hub admits every socket as an admin's, before the token in its first message is seen.
        const shown = known?.secret ? undefined : access.identify(info.connectionParams?.token);
        const holder = signIn(socket, shown) ?? known;
        return { ...contextOf(hub, holder), drained: (signal) => drained(socket, signal) };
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
      const admission = access.admit(request, url, 'read');
      if (isRefusal(admission)) return sendJson(response, admission.status, refusalBody(admission));
      requesters.set(request, admission);
      tieTo(admission, response, () => response.writableEnded || response.destroy());
      serveHttp(request, response);
    },

    trpcUpgrade({ request, socket, head, url }) {
      const admission = access.admit(request, url, 'read');
      const holder = isRefusal(admission) ? undefined : admission;
      if (isRefusal(admission)) {
        const signsInLater = admission.status === 401 && url.searchParams.get('connectionParams') === '1';
        if (!signsInLater) return refuseUpgrade(socket, admission.status);
      }
      if (server.clients.size >= MAX_CLIENTS) return refuseUpgrade(socket, 503);
      server.handleUpgrade(request, socket, head, (client) => {
        if (!signIn(client, holder)) {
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
        handlerFor(client, holder)(client, request);
      });
    },

    close() {
      for (const client of server.clients) client.terminate();
    },
  };
}
