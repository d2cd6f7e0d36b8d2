/**
 * A confined agent's commands can read whatever it holds. So it holds a stand-in for its key and sends its requests
 * here, where the key is put in. The stand-in opens nothing else, and ends with the agent.
 */
import { HOST_ALIAS } from '../../../protocol/confinement.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { ModelAccess } from '../../agents/profile.ts';
import { isLoopback } from '../../system/addresses.ts';
import { type Destination, destinationOf, evidentAddresses } from '../sandbox/network/addresses.ts';

const KEY_HEADERS = ['authorization', 'x-api-key', 'x-goog-api-key', 'api-key'];
const HOP_HEADERS = ['host', 'connection', 'keep-alive', 'transfer-encoding', 'upgrade', 'proxy-authorization'];
const MAX_REQUEST_BYTES = 128 * 1024 * 1024;

/** `keys` are by their stand-ins. */
type Route = { target: URL; destination: Destination; keys: Map<string, string> };

function failure(status: number, message: string): Response {
  return Response.json({ error: { type: 'api_error', code: status, message } }, { status });
}

function endToEnd(given: Headers): Headers {
  const headers = new Headers(given);
  for (const name of HOP_HEADERS) headers.delete(name);
  return headers;
}

/** Only in a header that is for a key, since a provider may quote any other. `null` if none has a stand-in. */
function withKeys(given: Headers, { keys }: Route): Headers | null {
  const headers = endToEnd(given);
  let isKnown = false;
  for (const name of KEY_HEADERS) {
    const [, scheme = '', standIn = ''] = /^(Bearer )?(.*)$/i.exec(headers.get(name) ?? '') ?? [];
    const key = keys.get(standIn);
    if (key !== undefined) headers.set(name, scheme + key);
    isKnown ||= key !== undefined;
  }
  return isKnown ? headers : null;
}

export class KeyRelay implements Disposable {
  #routes: Route[] = [];
  #server: Bun.Server<undefined> | undefined;

  /** `admit` rejects if the agent may not connect there. */
  constructor(private readonly admit: (destination: Destination) => Promise<unknown>) {}

  /** What the agent is given in place of `real`. */
  standIn(real: ModelAccess): ModelAccess {
    const target = URL.parse(real.address);
    const destination = destinationOf(target);
    const keys = Object.entries(real.keys).flatMap(([name, key]) =>
      key?.trim() ? { name, key: key.trim(), standIn: `stand-in-${crypto.randomUUID()}` } : [],
    );
    // That name means something only inside the sandbox.
    if (!target || !destination || destination.host === HOST_ALIAS || keys.length === 0) return real;
    this.#server ??= Bun.serve({
      ...{ hostname: '127.0.0.1', port: 0, idleTimeout: 0, maxRequestBodySize: MAX_REQUEST_BYTES },
      fetch: (request) => this.#pass(request),
    });
    const route = { target, destination, keys: new Map(keys.map(({ standIn, key }) => [standIn, key])) };
    return {
      address: `http://127.0.0.1:${this.#server.port}/${this.#routes.push(route) - 1}`,
      keys: Object.fromEntries(keys.map(({ name, standIn }) => [name, standIn])),
    };
  }

  get port(): number | undefined {
    return this.#server?.port;
  }

  /** Voids the stand-ins that were given out. */
  reset(): void {
    this.#routes = [];
  }

  [Symbol.dispose](): void {
    void this.#server?.stop(true);
  }

  async #pass(request: Request): Promise<Response> {
    const { pathname, search } = new URL(request.url);
    const [, index, rest = ''] = /^\/(\d+)(\/.*)?$/.exec(pathname) ?? [];
    const route = this.#routes[Number(index)];
    const headers = route && withKeys(request.headers, route);
    if (!route || !headers) return failure(404, 'simplex-hub passes on only what the agent sends with its key');
    try {
      await this.admit(route.destination);
    } catch (error) {
      return failure(400, errorMessage(error));
    }
    const url = new URL(route.target);
    url.pathname = url.pathname.replace(/\/$/, '') + rest;
    url.search = [url.search, search]
      .map((query) => query.slice(1))
      .filter(Boolean)
      .join('&');
    // Or else fetch would ask for a compression that the agent may not know.
    if (!headers.has('accept-encoding')) headers.set('accept-encoding', 'identity');
    const direct = evidentAddresses(route.destination.host)?.some(isLoopback) && { proxy: false };
    const asItIs = { redirect: 'manual', decompress: false, timeout: false, ...direct };
    try {
      const { method, signal } = request;
      const body = request.body && (await request.bytes());
      const reply = await fetch(url, { method, headers, body, signal, ...asItIs } as RequestInit);
      return new Response(reply.body, { status: reply.status, headers: endToEnd(reply.headers) });
    } catch (error) {
      return failure(502, `${url.origin} cannot be reached: ${errorMessage(error)}`);
    }
  }
}
