import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { asObject, parseJson } from '../../../protocol/json.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { isLoopback } from '../config/settings.ts';
import { secretsMatch } from '../http/secrets-match.ts';
import { OneTimeCodes, type Redemption } from './one-time-codes.ts';

/** Long enough for a browser to start. */
const CODE_LIFE_MS = 120_000;

export type Refusal = { status: 401 | 403; message: string };

export const NO_TOKEN: Refusal = {
  status: 401,
  message: 'a valid token is required; "simplex-hub url" prints the panel address with it',
};

/** The one Host, Origin and token check for everything that carries operator data. */
export class Access {
  readonly #names: Set<string>;
  readonly #publicOrigin: string | undefined;
  readonly #codes = new OneTimeCodes<string>(CODE_LIFE_MS);

  constructor(
    { listen, publicUrl, panel, worker }: Settings,
    private readonly token: string,
  ) {
    const external = URL.parse(publicUrl);
    const own = isLoopback(listen.host) ? [] : [listen.host, hostname()];
    const names = ['localhost', ...own, external?.hostname ?? '', worker.connectHost, ...panel.allowedHosts];
    this.#names = new Set(names.filter(Boolean).map((name) => name.toLowerCase()));
    this.#publicOrigin = external?.origin;
  }

  /** Keeps other websites out. Rebinding needs a DNS name, so an address is always a known host. */
  checkSite({ headers }: IncomingMessage): Refusal | null {
    const host = URL.parse(`http://${headers.host ?? ''}`);
    if (!host || !(this.#names.has(host.hostname) || isIP(host.hostname.replace(/^\[|\]$/g, '')))) {
      return { status: 403, message: 'unknown Host; add the name to panel.allowedHosts or set publicUrl' };
    }
    const { origin } = headers;
    const allowed = [`http://${headers.host}`, `https://${headers.host}`, this.#publicOrigin];
    if (origin !== undefined && !allowed.includes(origin)) return { status: 403, message: 'foreign Origin' };
    return null;
  }

  accepts(token: unknown): boolean {
    return this.token === '' || secretsMatch(token, this.token);
  }

  /** A code that `redeemCode` exchanges for the token. Nothing else accepts it. */
  issueCode(): { code: string; expiresAt: number } {
    return this.#codes.issue(this.token, Date.now());
  }

  redeemCode(code: string): Redemption<string> {
    return this.#codes.redeem(code, Date.now());
  }

  /** `extra` is a token found somewhere that only one route looks. */
  check(request: IncomingMessage, url: URL, extra?: string): Refusal | null {
    const candidates = [
      /^Bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1],
      url.searchParams.get('token'),
      asObject(parseJson(url.searchParams.get('connectionParams') ?? '{}')).token,
      extra,
    ];
    return this.checkSite(request) ?? (candidates.some((token) => this.accepts(token)) ? null : NO_TOKEN);
  }
}
