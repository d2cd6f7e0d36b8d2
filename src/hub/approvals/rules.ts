import { randomUUID } from 'node:crypto';
import type { NewRule, Rule, RuleChange } from '../../../protocol/approvals.ts';
import { HubError } from '../../system/errors.ts';
import { Signal } from '../../system/signal.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import type { RuleRows } from '../store/rule-rows.ts';
import type { Write, Writer } from '../store/writer.ts';
import { parseRule } from './parse-rule.ts';
import type { ParsedRule } from './policy.ts';

const MAX_RULES = 2000;

export type RulesOptions = { rows: RuleRows; sessions: Sessions; writer: Writer; audit: AuditRows };

/** The operator's rules. A change takes effect only once it is stored together with its audit record. */
export class Rules {
  /** Notified for use counts too. */
  readonly changed = new Signal();
  readonly denyAdded = new Signal();
  readonly #byId = new Map<string, ParsedRule>();
  readonly #temporary = new WeakSet<Rule>();

  constructor(private readonly options: RulesOptions) {
    for (const record of options.rows.all()) {
      const parsed: ParsedRule = JSON.parse(record);
      this.#byId.set(parsed.rule.id, parsed);
    }
    // Their rows went in the transaction that deleted the session.
    options.sessions.on('removed', ({ id }) => {
      for (const rule of this.list().filter(({ sessionId }) => sessionId === id)) {
        options.writer.queue(this.#record('session-deleted', rule));
        this.#forget(rule);
      }
    });
  }

  /** Oldest first. */
  list(): Rule[] {
    return [...this.#byId.values()].map(({ rule }) => ({ ...rule }));
  }

  /** A subagent is bound by what its ancestors are denied, and gains nothing from what they are allowed. */
  applyingTo(id: string, ancestors: string[]): ParsedRule[] {
    return [...this.#byId.values()].filter(
      ({ rule: { sessionId, effect } }) =>
        sessionId === undefined || sessionId === id || (effect === 'deny' && ancestors.includes(sessionId)),
    );
  }

  /** Adding a rule that exists returns that one. A `temporary` rule is audited, but ends with this process. */
  add(given: NewRule, { temporary = false } = {}): Rule {
    const { rows, sessions, writer } = this.options;
    const { rule: wanted, words } = parseRule(given);
    const session = wanted.sessionId === undefined ? null : sessions.get(wanted.sessionId).key;
    const fields = ['effect', 'tool', 'commandPrefix', 'sessionId'] as const;
    const same = [...this.#byId.values()]
      .map(({ rule }) => rule)
      .filter((rule) => temporary || !this.#temporary.has(rule))
      .find((rule) => fields.every((field) => rule[field] === wanted[field]));
    if (same) return { ...same };
    if (this.#byId.size >= MAX_RULES) {
      throw new HubError('limit_exceeded', `the hub holds ${MAX_RULES} rules; revoke some first`);
    }
    const rule: Rule = { ...wanted, id: randomUUID(), createdAt: Date.now(), uses: 0, lastUsedAt: null };
    const parsed = { rule, words };
    if (temporary) writer.commit(this.#record('added-for-run', rule));
    else writer.commit({ apply: () => rows.insert(rule.id, session, parsed) }, this.#record('added', rule));
    if (temporary) this.#temporary.add(rule);
    this.#byId.set(rule.id, parsed);
    this.changed.notify();
    if (rule.effect === 'deny') this.denyAdded.notify();
    return { ...rule };
  }

  remove(id: string): Rule {
    const rule = this.#byId.get(id)?.rule;
    if (!rule) throw new HubError('not_found', `there is no rule "${id}"`);
    this.options.writer.commit({ apply: () => this.options.rows.delete(id) }, this.#record('revoked', rule));
    this.#forget(rule);
    return rule;
  }

  /** The counts are stored with the next commit, which is that of the decision. */
  countUse(ids: string[]): void {
    for (const parsed of ids.flatMap((id) => this.#byId.get(id) ?? [])) {
      parsed.rule.uses++;
      parsed.rule.lastUsedAt = Date.now();
      this.options.writer.queueOnce(parsed, () => this.options.rows.update(parsed.rule.id, parsed));
    }
    this.changed.notify();
  }

  #forget(rule: Rule): void {
    this.#byId.delete(rule.id);
    this.changed.notify();
  }

  #record(change: RuleChange, rule: Rule): Write {
    const at = Date.now();
    return { apply: () => this.options.audit.add({ type: 'rule', change, rule, sessionId: rule.sessionId }, at) };
  }
}
