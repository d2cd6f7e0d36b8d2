import { randomBytes } from 'node:crypto';
import { digestOf } from '../http/secrets-match.ts';

const MAX_OUTSTANDING = 64;
const MAX_FAILURES = 10;
const FAILURE_WINDOW_MS = 60_000;

export type Redemption<Grant> =
  { kind: 'granted'; grant: Grant } | { kind: 'refused' } | { kind: 'throttled'; retryAfterMs: number };

/** Codes that stand in for a secret where others might see it. Each can be exchanged once, and none outlives the hub. */
export class OneTimeCodes<Grant> {
  readonly #outstanding = new Map<string, { grant: Grant; expiresAt: number }>();
  #failedAt: number[] = [];

  constructor(private readonly lifeMs: number) {}

  /** Beyond the limit, the oldest code lapses. */
  issue(grant: Grant, now: number, lifeMs: number = this.lifeMs): { code: string; expiresAt: number } {
    const code = randomBytes(16).toString('base64url');
    const expiresAt = now + lifeMs;
    this.#outstanding.set(digestOf(code), { grant, expiresAt });
    const [oldest = ''] = this.#outstanding.keys();
    if (this.#outstanding.size > MAX_OUTSTANDING) this.#outstanding.delete(oldest);
    return { code, expiresAt };
  }

  /** While throttled, no code is looked at, so a right one is neither revealed nor used up. */
  redeem(code: string, now: number): Redemption<Grant> {
    this.#failedAt = this.#failedAt.filter((at) => at > now - FAILURE_WINDOW_MS);
    const [first = now] = this.#failedAt;
    if (this.#failedAt.length >= MAX_FAILURES)
      return { kind: 'throttled', retryAfterMs: first + FAILURE_WINDOW_MS - now };

    const digest = digestOf(code);
    const issued = this.#outstanding.get(digest);
    this.#outstanding.delete(digest);
    if (issued && issued.expiresAt > now) return { kind: 'granted', grant: issued.grant };
    this.#failedAt.push(now);
    return { kind: 'refused' };
  }
}
