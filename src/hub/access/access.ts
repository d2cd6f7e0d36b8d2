import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { asObject, parseJson } from '../../../protocol/json.ts';
import type { Rights, Scope } from '../../../protocol/scopes.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { CODE_PARAMETER } from '../../../protocol/sign-in.ts';
import type { NewToken, Pairing, PhoneAddress, TokenView } from '../../../protocol/tokens.ts';
import { HubError } from '../../system/errors.ts';
import { isLoopback } from '../config/settings.ts';
import { digestOf, secretsMatch } from '../http/secrets-match.ts';
import { type Holder, whyOutOfScope } from './holder.ts';
import { OneTimeCodes, type Redemption } from './one-time-codes.ts';
import type { TokenPlan, Tokens } from './tokens.ts';

/** Long enough for a browser to start. */
const CODE_LIFE_MS = 120_000;
/** Long enough to find a phone. */
const PAIRING_LIFE_MS = 300_000;

export type Refusal = { status: 401 | 403; message: string };

export const NO_TOKEN: Refusal = {
  status: 401,
  message:
    'a valid token is required; a named one may have expired or been revoked, and "simplex-hub url" prints the panel token',
};

/** The one Host, Origin and token check for everything that carries operator data. */
export class Access {
  /** The holder of the panel token. */
  readonly owner: Holder;
  readonly #names: Set<string>;
  readonly #publicOrigin: string | undefined;
  readonly #codes = new OneTimeCodes<{ issuer: Holder; plan: TokenPlan | null }>(CODE_LIFE_MS);

  constructor(private readonly options: { settings: Settings; token: string; tokens: Tokens }) {
    const { listen, publicUrl, panel, worker } = options.settings;
    const external = URL.parse(publicUrl);
    const own = isLoopback(listen.host) ? [] : [listen.host, hostname()];
    const names = ['localhost', ...own, external?.hostname ?? '', worker.connectHost, ...panel.allowedHosts];
    this.#names = new Set(names.filter(Boolean).map((name) => name.toLowerCase()));
    this.#publicOrigin = external?.origin;
    this.owner = {
      id: `panel-${digestOf(options.token).slice(0, 12)}`,
      actor: undefined,
      scope: ['admin'],
      repositories: [],
      expiresAt: null,
      secret: options.token,
      ended: new AbortController().signal,
    };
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

  /** In open mode anything stands for the panel token, though a named token is still held to its scope. */
  identify(...shown: unknown[]): Holder | undefined {
    const { token, tokens } = this.options;
    for (const secret of shown.filter((each) => typeof each === 'string')) {
      const holder = token !== '' && secretsMatch(secret, token) ? this.owner : tokens.identify(secret);
      if (holder) return holder;
    }
    return token === '' ? this.owner : undefined;
  }

  /** For each call on a socket, which outlasts the look at its token. */
  stillHolds(holder: Holder): boolean {
    return holder === this.owner || this.options.tokens.use(holder.id);
  }

  /** What the token with this id may do now; nothing once it has ended. */
  scopeOf(id: string): Scope[] {
    return id === this.owner.id ? this.owner.scope : (this.options.tokens.live(id)?.scope ?? []);
  }

  rightsOf({ actor, scope, repositories, expiresAt }: Holder): Rights {
    const { panel, worker } = this.options.settings;
    const listed = [...repositories, ...panel.repositories, worker.environment.workspace].filter(Boolean);
    return { name: actor?.name ?? null, scope, repositories: [...new Set(listed)], expiresAt };
  }

  /** `extra` is a token found somewhere that only one route looks. */
  admit(request: IncomingMessage, url: URL, needed: Scope, extra?: string): Holder | Refusal {
    const foreign = this.checkSite(request);
    if (foreign) return foreign;
    const holder = this.identify(
      /^Bearer +(?! )(.+)$/i.exec(request.headers.authorization ?? '')?.[1],
      url.searchParams.get('token'),
      asObject(parseJson(url.searchParams.get('connectionParams') ?? '{}')).token,
      extra,
    );
    if (!holder) return NO_TOKEN;
    const message = whyOutOfScope(holder, needed);
    return message === null ? holder : { status: 403, message };
  }

  createToken(wanted: NewToken): TokenView & { token: string } {
    return this.options.tokens.create(this.#plan(wanted), 'token.create');
  }

  /** A code that `redeemCode` exchanges for the holder's own token. Nothing else accepts it. */
  issueCode(holder: Holder = this.owner): { code: string; expiresAt: number } {
    return this.#codes.issue({ issuer: holder, plan: null }, Date.now());
  }

  /** A code that becomes a new token. Until it is redeemed, nothing is stored. */
  issuePairing(issuer: Holder, wanted: NewToken, address: PhoneAddress): Pairing {
    const plan = this.#plan(wanted);
    const { code, expiresAt } = this.#codes.issue({ issuer, plan }, Date.now(), PAIRING_LIFE_MS);
    const url = address.url && `${address.url}?${CODE_PARAMETER}=${code}#/notifications`;
    return { id: plan.id, code, expiresAt, url, missing: address.missing };
  }

  redeemCode(code: string): Redemption<string> {
    const redemption = this.#codes.redeem(code, Date.now());
    if (redemption.kind !== 'granted') return redemption;
    const { issuer, plan } = redemption.grant;
    if (!this.stillHolds(issuer)) return { kind: 'refused' };
    return { kind: 'granted', grant: plan ? this.options.tokens.create(plan, 'token.pair').token : issuer.secret };
  }

  #plan(wanted: NewToken): TokenPlan {
    if (this.options.token !== '') return this.options.tokens.plan(wanted);
    const why = 'this hub asks for no token, so whoever reaches it is an admin and a scope would limit nobody';
    throw new HubError('unsupported_operation', `${why}; start it without the empty --panel-token or panel.token`);
  }
}

export function isRefusal(admission: Holder | Refusal): admission is Refusal {
  return 'status' in admission;
}
