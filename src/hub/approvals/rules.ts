import { randomUUID } from 'node:crypto';
import type { NewRule, Rule, RuleChange } from '../../../protocol/approvals.ts';
import { HubError } from '../../system/errors.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { Signal } from '../../system/signal.ts';
import { attribution } from '../access/actor.ts';
import { familyOf } from '../sessions/family.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import type { RuleRows } from '../store/rule-rows.ts';
import type { Write, Writer } from '../store/writer.ts';
import { type ParsedRule, parseRule } from './parse-rule.ts';
import { whyUnenforced } from './reach.ts';
import { type Site, spellingsOf } from './site.ts';

const MAX_RULES = 2000;
const SCOPE = ['effect', 'tool', 'commandPrefix', 'pathPrefix', 'host', 'access', 'workspace', 'sessionId'] as const;

function fitsWorkspace({ workspace }: Rule, { workspaces }: Site): boolean {
  return workspace === undefined || spellingsOf(workspace).some((path) => workspaces.includes(path));
}

/** A rule for a place in a repository holds for the same place in a checkout of it too. */
function withCheckoutTwin(parsed: ParsedRule, { checkout }: Site): ParsedRule[] {
  if (!checkout) return [parsed];
  const twin = { ...parsed.rule };
  for (const field of ['workspace', 'pathPrefix'] as const) {
    const spellings = twin[field]?.startsWith('/') ? spellingsOf(twin[field]) : [];
    const inside = spellings.find((path) => liesWithin(checkout.repository, path));
    if (inside) twin[field] = checkout.path + inside.slice(checkout.repository.length);
  }
  if (Bun.deepEquals(twin, parsed.rule)) return [parsed];
  const forUsersFiles = { ...twin, pathPrefix: parsed.rule.pathPrefix };
  const rules = twin.pathPrefix === forUsersFiles.pathPrefix ? [twin] : [twin, forUsersFiles];
  return rules.map((rule) => ({ ...parsed, rule }));
}

export type RulesOptions = { rows: RuleRows; sessions: Sessions; writer: Writer; audit: AuditRows };

/** The operator's rules. A change takes effect only once it is stored together with its audit record. */
export class Rules {
  /** Notified for use counts too. */
  readonly changed = new Signal();
  readonly denyChanged = new Signal();
  readonly #byId = new Map<string, ParsedRule>();
  readonly #temporary = new WeakSet<Rule>();

  constructor(private readonly options: RulesOptions) {
    for (const record of options.rows.all()) {
      const parsed: ParsedRule = JSON.parse(record);
      this.#byId.set(parsed.rule.id, parsed);
    }
    // Their rows went in the transaction that deleted the session.
    options.sessions.on('removed', (session) => {
      for (const rule of this.list().filter(({ sessionId }) => sessionId === session.id)) {
        options.writer.queue(this.#record('session-deleted', rule, session));
        this.#forget(rule);
      }
    });
  }

  /** Oldest first. */
  list(): Rule[] {
    return [...this.#byId.values()].map(({ rule }) => ({ ...rule }));
  }

  applyingTo(session: SessionState, site: Site): ParsedRule[] {
    return this.#inScopeOf(session)
      .flatMap((parsed) => withCheckoutTwin(parsed, site))
      .filter(({ rule }) => fitsWorkspace(rule, site));
  }

  /** Where the hub does not know the workspace, only the facts of a call will tell whether a rule for one applies. */
  denialsThatMayBind(session: SessionState, site: Site): Rule[] {
    return this.#inScopeOf(session)
      .flatMap((parsed) => withCheckoutTwin(parsed, site))
      .map(({ rule }) => rule)
      .filter((rule) => rule.effect === 'deny' && (site.workspaces.length === 0 || fitsWorkspace(rule, site)));
  }

  /** Adding a rule that exists returns that one. A `temporary` rule is audited, but ends with this process. */
  add(given: NewRule, { temporary = false } = {}): Rule {
    const { rows, sessions, writer } = this.options;
    const { rule: wanted, words } = parseRule(given);
    const session = wanted.sessionId === undefined ? null : sessions.get(wanted.sessionId);
    // Another agent does ask about some of its calls, so there a rule is worth having, with its warning.
    const why = session && !session.record.spec.acp ? whyUnenforced(wanted, session.record) : null;
    if (why !== null) throw new HubError('unsupported_operation', `this rule would not hold, because ${why}`);
    const same = [...this.#byId.values()]
      .map(({ rule }) => rule)
      .filter((rule) => temporary || !this.#temporary.has(rule))
      .find((rule) => SCOPE.every((field) => rule[field] === wanted[field]));
    if (same) return { ...same };
    if (this.#byId.size >= MAX_RULES) {
      throw new HubError('limit_exceeded', `the hub holds ${MAX_RULES} rules; revoke some first`);
    }
    const rule: Rule = { ...wanted, id: randomUUID(), createdAt: Date.now(), uses: 0, lastUsedAt: null };
    const parsed = { rule, words };
    if (temporary) writer.commit(this.#record('added-for-run', rule));
    else
      writer.commit({ apply: () => rows.insert(rule.id, session?.key ?? null, parsed) }, this.#record('added', rule));
    if (temporary) this.#temporary.add(rule);
    this.#byId.set(rule.id, parsed);
    this.changed.notify();
    if (rule.effect === 'deny') this.denyChanged.notify();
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
    if (rule.effect === 'deny') this.denyChanged.notify();
  }

  /** A subagent is bound by what its ancestors are denied, and gains nothing from what they are allowed. */
  #inScopeOf(session: SessionState): ParsedRule[] {
    const family = familyOf(this.options.sessions, session);
    return [...this.#byId.values()].filter(
      ({ rule: { sessionId, effect } }) =>
        sessionId === undefined || sessionId === session.id || (effect === 'deny' && family.includes(sessionId)),
    );
  }

  #record(change: RuleChange, rule: Rule, session = this.options.sessions.find(rule.sessionId ?? '')): Write {
    const { sessions, audit } = this.options;
    const at = Date.now();
    const family = session ? familyOf(sessions, session) : [];
    const record = { type: 'rule', change, rule, sessionId: rule.sessionId, family, ...attribution() } as const;
    return { apply: () => audit.add(record, at) };
  }
}
