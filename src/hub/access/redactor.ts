import { HIDDEN_VALUE } from '../../../protocol/secret-text.ts';
import type { Sessions } from '../sessions/registry.ts';

/** A shorter one is too likely to be part of something else. */
const MIN_SECRET_LENGTH = 12;
const REFRESH_MS = 1000;
const NAMED_TOKEN = /sxh_[\w-]{43}/g;
/** An escape is matched first, so that the `n` of `\n` does not become part of the word after it. */
const WORD = /\\(?:u....|.)|%[\dA-F]{2}|[\w-]{16,}/g;

/**
 * Keeps the hub's own secrets from tokens that are not an admin's. No procedure of theirs returns one, but a launcher
 * may print its command line, and an approved command anything.
 */
export class Redactor {
  readonly #workerTokens = new Set<string>();
  #others: { forms: string[]; readAt: number } = { forms: [], readAt: 0 };

  /** `otherSecrets` are the panel token and the keys. */
  constructor(private readonly options: { sessions: Sessions; otherSecrets(): string[] }) {
    const { sessions } = options;
    for (const token of sessions.tokens()) this.#workerTokens.add(token);
    sessions.on('added', ({ record }) => this.#workerTokens.add(record.token));
    sessions.on('removed', ({ record }) => this.#workerTokens.delete(record.token));
  }

  /** A copy, as JSON would carry it. */
  redact<Value>(value: Value): Value {
    const json = JSON.stringify(value);
    if (json === undefined) return value;
    const withoutTokens = json
      .replace(NAMED_TOKEN, HIDDEN_VALUE)
      .replace(WORD, (word) => (this.#workerTokens.has(word) ? HIDDEN_VALUE : word));
    const present = this.#forms().filter((form) => withoutTokens.includes(JSON.stringify(form).slice(1, -1)));
    if (present.length === 0) return JSON.parse(withoutTokens);
    const hide = (text: string): string => present.reduce((rest, form) => rest.replaceAll(form, HIDDEN_VALUE), text);
    return JSON.parse(withoutTokens, (_, each: unknown) => (typeof each === 'string' ? hide(each) : each));
  }

  #forms(): string[] {
    if (Math.abs(Date.now() - this.#others.readAt) < REFRESH_MS) return this.#others.forms;
    const secrets = this.options.otherSecrets().filter((secret) => secret.length >= MIN_SECRET_LENGTH);
    const forms = new Set(secrets.flatMap((secret) => [secret, encodeURIComponent(secret)]));
    this.#others = { forms: [...forms], readAt: Date.now() };
    return this.#others.forms;
  }
}
