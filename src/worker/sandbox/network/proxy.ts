import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { errorMessage } from '../../../../protocol/text.ts';
import { destinationOf } from './addresses.ts';
import { ConnectionRefusal, type NetworkGate } from './gate.ts';
import { joinSockets } from './join.ts';
import { dialAddresses, dialUpstream, tunnelThrough, upstreamFor } from './upstream.ts';

const MAX_CONNECTIONS = 512;
/** They concern one hop. The proxy writes `Host` itself, so that it names what was approved. */
const HOP_HEADER = /^(proxy-.*|connection|keep-alive|te|upgrade|expect|host)$/i;
const LOGIN_NEEDED = { status: 407, text: 'Use the proxy address in HTTP_PROXY, with its user name and password.\n' };
const CHALLENGE = 'Basic realm="simplex-hub"';

type Rebuff = { status: number; text: string };

function rebuffFor(error: unknown): Rebuff {
  if (error instanceof ConnectionRefusal) return { status: 403, text: `${error.message}\n` };
  return { status: 502, text: `The sandbox's proxy could not connect: ${errorMessage(error)}\n` };
}

/** As pairs, in their own case and order. */
function passedHeaders({ rawHeaders }: IncomingMessage): [string, string][] {
  const pairs = rawHeaders.flatMap((name, at): [string, string][] =>
    at % 2 ? [] : [[name, rawHeaders[at + 1] ?? '']],
  );
  return pairs.filter(([name]) => !HOP_HEADER.test(name));
}

/** The only way out of a session's network. The password in a command's proxy address tells whose connection it is. */
export class SandboxProxy {
  readonly #gates = new Map<string, NetworkGate>();
  readonly #server: Server = createServer({ requestTimeout: 0 });

  async listen(socketPath: string): Promise<void> {
    this.#server.maxConnections = MAX_CONNECTIONS;
    this.#server.on('request', (incoming, response) => this.#forward(incoming, response));
    this.#server.on('connect', (incoming, client, early) => this.#tunnel(incoming, client, early));
    await once(this.#server.listen(socketPath), 'listening');
  }

  /** The login works until the result is disposed of. */
  enrol(gate: NetworkGate): Disposable & { login: string } {
    const login = `sandbox:${crypto.randomUUID()}`;
    this.#gates.set(login, gate);
    return { login, [Symbol.dispose]: () => this.#gates.delete(login) };
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  #gateOf({ headers }: IncomingMessage): NetworkGate | undefined {
    const encoded = headers['proxy-authorization']?.replace(/^Basic /i, '') ?? '';
    return this.#gates.get(Buffer.from(encoded, 'base64').toString());
  }

  async #tunnel(incoming: IncomingMessage, client: Duplex, early: Buffer): Promise<void> {
    const rebuff = ({ status, text }: Rebuff): void => {
      const headers = `Proxy-Authenticate: ${CHALLENGE}\r\nContent-Length: ${Buffer.byteLength(text)}\r\nConnection: close`;
      client.end(`HTTP/1.1 ${status} Refused by the sandbox\r\n${headers}\r\n\r\n${text}`);
    };
    client.on('error', () => {});
    const gate = this.#gateOf(incoming);
    if (!gate) return rebuff(LOGIN_NEEDED);
    const destination = destinationOf(URL.parse(`https://${incoming.url}`));
    if (!destination) return rebuff({ status: 400, text: 'CONNECT needs a host and a port.\n' });
    try {
      const addresses = await gate.admit(destination);
      const upstream = upstreamFor(destination, 'https');
      const far = await (upstream ? tunnelThrough(upstream, destination) : dialAddresses(addresses, destination.port));
      if (client.destroyed) return void far.destroy();
      client.write('HTTP/1.1 200 Connection established\r\n\r\n');
      if (early.length > 0) far.write(early);
      joinSockets(client, far);
    } catch (error) {
      rebuff(rebuffFor(error));
    }
  }

  async #forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const rebuff = ({ status, text }: Rebuff): void => {
      if (response.headersSent) response.destroy();
      else response.writeHead(status, { 'Content-Type': 'text/plain', 'Proxy-Authenticate': CHALLENGE }).end(text);
    };
    const gate = this.#gateOf(incoming);
    if (!gate) return rebuff(LOGIN_NEEDED);
    const url = URL.parse(incoming.url ?? '');
    const destination = destinationOf(url);
    if (url?.protocol !== 'http:' || !destination) {
      return rebuff({ status: 400, text: 'Give a whole http: address, or use CONNECT.\n' });
    }
    try {
      const addresses = await gate.admit(destination);
      const upstream = upstreamFor(destination, 'http');
      // The answer to either repeats the request, with the password of the user's proxy.
      if (upstream && /^TRAC[EK]$/.test(incoming.method ?? '')) return rebuff({ status: 405, text: 'No TRACE.\n' });
      const far = await (upstream ? dialUpstream(upstream) : dialAddresses(addresses, destination.port));
      if (incoming.socket.destroyed) return void far.destroy();
      const own = Object.entries({ Host: url.host, Connection: 'close', ...upstream?.headers });
      const outgoing = request({
        method: incoming.method,
        path: (upstream ? url.origin : '') + url.pathname + url.search,
        headers: [...own, ...passedHeaders(incoming)].flat(),
        createConnection: () => far,
      });
      response.on('close', () => far.destroy());
      outgoing.on('error', (error) => rebuff(rebuffFor(error)));
      outgoing.on('response', (answer) => {
        const { statusCode = 0 } = answer;
        // A proxy's own error page may quote the request too.
        const isProxyError = statusCode === 407 || 'x-squid-error' in answer.headers;
        if (statusCode < 200 || isProxyError) return rebuff(rebuffFor(new Error(`the answer was ${statusCode}`)));
        const headers = passedHeaders(answer).filter(([name]) => !/^transfer-encoding$/i.test(name));
        answer.on('error', () => response.destroy());
        answer.pipe(response.writeHead(statusCode, headers.flat()));
      });
      incoming.pipe(outgoing);
    } catch (error) {
      rebuff(rebuffFor(error));
    }
  }
}
