import { randomBytes, randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { z } from 'zod';
import { type Actor, SCOPES } from '../../../protocol/scopes.ts';
import { TOKEN_PREFIX } from '../../../protocol/sign-in.ts';
import type { NewToken, TokenView } from '../../../protocol/tokens.ts';
import { HubError } from '../../system/errors.ts';
import { isDirectory, resolveUserPath } from '../../system/files.ts';
import { Signal } from '../../system/signal.ts';
import { digestOf } from '../http/secrets-match.ts';
import { parseRecord } from '../sessions/stored.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import type { RecordRows } from '../store/record-rows.ts';
import type { Write, Writer } from '../store/writer.ts';
import { attribution } from './actor.ts';
import type { Holder } from './holder.ts';

/** It lets people and secret scanners know a token when they see one. */
const MAX_TOKENS = 1000;
const USE_PRECISION_MS = 60_000;
/** Timers stand still while a machine sleeps, so a far expiry is not left to one. */
const EXPIRY_CHECK_MS = 10_000;

const tokenRecordSchema = z.object({
  id: z.string(),
  name: z.string(),
  digest: z.string(),
  scope: z.array(z.enum(SCOPES)),
  repositories: z.array(z.string()),
  createdAt: z.number(),
  createdBy: z.string().nullable(),
  expiresAt: z.number().nullable(),
  lastUsedAt: z.number().nullable(),
});
type TokenRecord = z.infer<typeof tokenRecordSchema>;
type Token = { record: TokenRecord; ending: AbortController };

/** A token that has been checked, and not yet made. */
export type TokenPlan = Pick<TokenRecord, 'id' | 'name' | 'scope' | 'repositories' | 'expiresAt'> & { actor?: Actor };

function viewOf({ record: { digest: _, ...view } }: Token): TokenView {
  return view;
}

/** The named tokens. Only their digests are kept: each is 256 random bits, which no slower hash would protect better. */
export class Tokens {
  readonly changed = new Signal();
  readonly #byId = new Map<string, Token>();
  readonly #byDigest = new Map<string, Token>();
  #expiry: Timer | undefined;

  constructor(private readonly options: { rows: RecordRows; writer: Writer; audit: AuditRows }) {
    for (const text of options.rows.all()) this.#admit(parseRecord(tokenRecordSchema, text, 'a token'));
    this.#endExpired();
  }

  /** Oldest first. One that has expired stays until it is revoked. */
  list(): TokenView[] {
    return [...this.#byId.values()].map(viewOf);
  }

  /** `undefined` once it is revoked or has expired. */
  live(id: string): TokenView | undefined {
    const token = this.#byId.get(id);
    return token && this.#isLive(token) ? viewOf(token) : undefined;
  }

  identify(secret: string): Holder | undefined {
    const token = this.#byDigest.get(digestOf(secret));
    if (!token || !this.use(token.record.id)) return undefined;
    const { id, name, scope, repositories, expiresAt } = token.record;
    return { id, actor: { id, name }, scope, repositories, expiresAt, secret, ended: token.ending.signal };
  }

  /** Notes a use, and says whether the token still holds. */
  use(id: string): boolean {
    const token = this.#byId.get(id);
    if (!token || !this.#isLive(token)) return false;
    const { record } = token;
    if (Date.now() - (record.lastUsedAt ?? 0) < USE_PRECISION_MS) return true;
    record.lastUsedAt = Date.now();
    this.options.writer.queueOnce(record, () => this.options.rows.update(record));
    this.changed.notify();
    return true;
  }

  plan({ name, scope: given, expiresAt = null, repositories: typed = [] }: NewToken): TokenPlan {
    const scope = SCOPES.filter((each) => [given].flat().includes(each));
    if (expiresAt !== null && expiresAt <= Date.now()) {
      throw new HubError('invalid_arguments', 'expiresAt has passed; give a later time, in epoch milliseconds');
    }
    if (typed.length > 0 && scope.includes('admin')) {
      throw new HubError('invalid_arguments', 'repositories cannot limit "admin"; give the scope "send" in its place');
    }
    if (typed.length > 0 && !scope.includes('send')) {
      throw new HubError('invalid_arguments', 'repositories say where a token may start tasks; add the scope "send"');
    }
    const repositories = [...new Set(typed.map((path) => resolveUserPath('/', path)))];
    const missing = repositories.find((path) => !isDirectory(path));
    if (missing) throw new HubError('invalid_arguments', `${missing} is not a folder on the hub's machine`);
    this.#checkRoom();
    return { id: randomUUID(), name, scope, repositories, expiresAt, ...attribution() };
  }

  /** The result alone ever holds the token. */
  create({ actor, ...plan }: TokenPlan, action: 'token.create' | 'token.pair'): TokenView & { token: string } {
    const { rows, writer } = this.options;
    this.#checkRoom();
    const token = TOKEN_PREFIX + randomBytes(32).toString('base64url');
    const made = { digest: digestOf(token), createdAt: Date.now(), createdBy: actor?.name ?? null, lastUsedAt: null };
    const record = { ...plan, ...made };
    writer.commit({ apply: () => rows.save(record), synced: true }, this.#audited(action, record, actor));
    const view = viewOf(this.#admit(record));
    this.#endExpired();
    this.changed.notify();
    return { ...view, token };
  }

  /** The token stops working even if that cannot be stored. It then stays listed, to be revoked again. */
  revoke(id: string): TokenView {
    const { rows, writer } = this.options;
    const token = this.#byId.get(id);
    if (!token) throw new HubError('not_found', `there is no token "${id}"`);
    // Deferred, so that one who revokes its own token still hears the answer.
    setImmediate(() => token.ending.abort());
    this.#byDigest.delete(token.record.digest);
    try {
      writer.commitFreeing({ apply: () => rows.delete(id), synced: true });
      writer.queue(this.#audited('token.revoke', token.record, attribution().actor));
      this.#byId.delete(id);
    } finally {
      this.changed.notify();
    }
    return viewOf(token);
  }

  close(): void {
    clearTimeout(this.#expiry);
  }

  #checkRoom(): void {
    if (this.#byId.size < MAX_TOKENS) return;
    throw new HubError('limit_exceeded', `the hub holds ${MAX_TOKENS} tokens; revoke some first`);
  }

  #isLive({ record, ending }: Token): boolean {
    return this.#byDigest.has(record.digest) && !ending.signal.aborted && Date.now() < (record.expiresAt ?? Infinity);
  }

  #admit(record: TokenRecord): Token {
    const token = { record, ending: new AbortController() };
    setMaxListeners(0, token.ending.signal);
    this.#byId.set(record.id, token);
    this.#byDigest.set(record.digest, token);
    return token;
  }

  #endExpired(): void {
    clearTimeout(this.#expiry);
    let next = Infinity;
    for (const { record, ending } of this.#byId.values()) {
      if (record.expiresAt === null || ending.signal.aborted) continue;
      if (record.expiresAt > Date.now()) next = Math.min(next, record.expiresAt);
      else {
        ending.abort();
        this.changed.notify();
      }
    }
    if (next === Infinity) return;
    this.#expiry = setTimeout(() => this.#endExpired(), Math.min(next - Date.now(), EXPIRY_CHECK_MS)).unref();
  }

  #audited(action: string, { id, name, scope }: TokenRecord, actor: Actor | undefined): Write {
    const at = Date.now();
    const subject = `${name} (${scope.join(', ')}), ${id}`;
    return { apply: () => this.options.audit.add({ type: 'action', action, subject, actor }, at) };
  }
}
