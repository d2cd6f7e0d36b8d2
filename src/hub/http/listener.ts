import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import type { HostPort } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError, systemCode } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';

export type Upgrade = { request: IncomingMessage; socket: Duplex; head: Buffer; url: URL };
export type Routes = {
  request(request: IncomingMessage, response: ServerResponse, url: URL): void | Promise<void>;
  upgrade(upgrade: Upgrade): void;
};
export type Listener = HostPort & { serve(routes: Routes): void; close(): void };

const BACKLOG = 4096;

export function sendText(response: ServerResponse, status: number, text: string): void {
  response
    .writeHead(status, { 'content-type': 'text/plain; charset=utf-8', 'cache-control': 'no-store' })
    .end(`${text}\n`);
}

export function sendJson(response: ServerResponse, status: number, body: object): void {
  response
    .writeHead(status, { 'content-type': 'application/json', 'cache-control': 'no-store' })
    .end(JSON.stringify(body));
}

export function refuseUpgrade(socket: Duplex, status: number): void {
  socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`);
}

/** Tries each port in turn, and explains the last failure. `setting` names what to change. */
export async function bindFirst<Bound>(
  where: { host: string; ports: number[]; setting: string },
  bind: (port: number) => Promise<Bound>,
): Promise<Bound> {
  const [port = 0, ...others] = where.ports;
  try {
    return await bind(port);
  } catch (cause) {
    if (others.length > 0) return bindFirst({ ...where, ports: others }, bind);
    const host = where.host.includes(':') ? `[${where.host}]` : where.host;
    const why = systemCode(cause) === 'EADDRINUSE' ? 'the port is in use' : errorMessage(cause);
    throw new HubError('unavailable', `cannot listen on ${host}:${port}: ${why}; change ${where.setting}`, {
      cause,
    });
  }
}

function urlOf(request: IncomingMessage): URL | null {
  return request.url?.startsWith('/') ? URL.parse(`http://hub${request.url}`) : null;
}

function route(server: Server, routes: Routes, logger: Logger): void {
  server.on('request', async (request, response) => {
    const url = urlOf(request);
    try {
      if (url) await routes.request(request, response, url);
      else sendText(response, 400, 'Bad request');
    } catch (error) {
      logger.error(`${request.method} ${url?.pathname}: ${errorMessage(error)}`);
      if (response.headersSent) response.destroy();
      else sendText(response, 500, 'Internal error');
    }
  });
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', () => socket.destroy());
    const url = urlOf(request);
    try {
      if (url) routes.upgrade({ request, socket, head, url });
      else refuseUpgrade(socket, 400);
    } catch (error) {
      logger.error(`upgrade of ${url?.pathname}: ${errorMessage(error)}`);
      socket.destroy();
    }
  });
}

/** Binds first and routes later, since the services need to know the ports. Until then it answers 503. */
export async function listen(host: string, port: number, logger: Logger): Promise<Listener> {
  // Clients such as Java's offer h2c with every request, and expect a plain answer from a server without it.
  const shouldUpgradeCallback = ({ headers }: IncomingMessage): boolean =>
    headers.upgrade?.toLowerCase() === 'websocket';
  const server = createServer({ shouldUpgradeCallback }, (_request, response) =>
    sendText(response, 503, 'The hub is starting'),
  );
  server.on('upgrade', (_request, socket) => refuseUpgrade(socket, 503));
  server.listen({ host, port, backlog: BACKLOG });
  await once(server, 'listening');
  return {
    host,
    port: (server.address() as AddressInfo).port,
    serve(routes) {
      server.removeAllListeners('request').removeAllListeners('upgrade');
      route(server, routes, logger);
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
