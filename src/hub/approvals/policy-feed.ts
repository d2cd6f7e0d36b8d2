import { posix } from 'node:path';
import { describeRule, type NewRule } from '../../../protocol/approvals.ts';
import { CALL_POLICY, type PolicySignal } from '../../../protocol/confinement.ts';
import { TOOLS } from '../../../protocol/tools.ts';
import type { Connection } from '../link/connection.ts';
import type { Links } from '../link/links.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import { modeOfRun } from './modes.ts';
import { kindOf, reachesTool } from './paths.ts';
import { whyUnenforced } from './reach.ts';
import type { Rules } from './rules.ts';
import type { Sites } from './sites.ts';

export type PolicyFeedOptions = { sessions: Sessions; links: Links; rules: Rules; sites: Sites };

/** The hub's own routes hold remote tools to the rules, and a connection is always asked about. */
export function policyOf(denied: NewRule[]): PolicySignal {
  const names = new Set([...Object.keys(TOOLS), ...denied.map(({ tool }) => tool)]);
  const isWatched = (name: string): boolean =>
    kindOf(name) !== 'remote' && name !== 'network' && denied.some((rule) => reachesTool(rule, name));
  const pathsOf = (kind: 'read' | 'edit'): string[] => {
    const paths = denied.flatMap(({ tool, pathPrefix, workspace }) => {
      if (pathPrefix === undefined || kindOf(tool) !== kind) return [];
      return workspace === undefined ? pathPrefix : posix.resolve(workspace, pathPrefix);
    });
    return [...new Set(paths)];
  };
  const watched = [...names].filter(isWatched);
  return { operation: 'policy', watched_tools: watched, unreadable: pathsOf('read'), unwritable: pathsOf('edit') };
}

/** Now, and for every request that waits, so that the worker hears of a stricter one before it gets that. */
function isInApproveMode(session: SessionState): boolean {
  return session.record.confirmMode === 'approve' && modeOfRun(session, '') === 'approve';
}

/** Tells each worker what deny rules need of it, and tells the operator where a worker cannot give that. */
export class PolicyFeed {
  readonly #sent = new WeakMap<Connection, string>();
  readonly #inApproveMode = new WeakSet<SessionState>();

  constructor(private readonly options: PolicyFeedOptions) {
    const { sessions, links, rules } = options;
    // The dispatcher acts later in the turn, so the policy is ahead of the first request.
    links.on('event', (session, { name }) => {
      if (name === 'ready' || name === 'status') this.#update(session);
    });
    sessions.on('changed', (session) => {
      if (session.live.worker && this.#inApproveMode.has(session) !== isInApproveMode(session)) this.#update(session);
    });
    rules.denyChanged.listen(() => {
      for (const session of sessions.all()) this.#update(session);
    });
  }

  #update(session: SessionState): void {
    const { rules, sites } = this.options;
    const { worker, ruleWarnings } = session.live;
    if (!worker && ruleWarnings.length === 0) return;
    const denied = rules.denialsThatMayBind(session, sites.of(session));
    const isLoose = isInApproveMode(session);
    if (isLoose) this.#inApproveMode.add(session);
    else this.#inApproveMode.delete(session);
    const policy = { ...policyOf(denied), ...(isLoose && denied.length === 0 && { approves_all: true }) };
    if (worker?.capabilities.includes(CALL_POLICY)) this.#send(session, policy);
    this.#warn(session, denied);
  }

  #send(session: SessionState, policy: PolicySignal): void {
    const { links } = this.options;
    const connection = links.find(session);
    const text = JSON.stringify([session.live.identity.workerId, policy]);
    if (!connection?.isWritable || this.#sent.get(connection) === text) return;
    try {
      connection.send('signal', policy);
      this.#sent.set(connection, text);
    } catch {
      links.drop(session, 1013, 'the worker cannot be told the rules');
    }
  }

  #warn(session: SessionState, denied: NewRule[]): void {
    const { sessions } = this.options;
    const before = session.live.ruleWarnings;
    const ruleWarnings = denied.flatMap((rule) => {
      const why = whyUnenforced(rule, session.record);
      return why === null ? [] : `This rule is not fully enforced, because ${why}: ${describeRule(rule)}`;
    });
    if (Bun.deepEquals(before, ruleWarnings)) return;
    for (const message of ruleWarnings.filter((each) => !before.includes(each))) {
      sessions.append(session, { kind: 'notice', code: 'rule-unenforced', message });
    }
    sessions.setLive(session, { ruleWarnings });
  }
}
