import { randomUUID } from 'node:crypto';
import { TOOLS, toolNamed } from '../../../protocol/tools.ts';
import { type RemoteCall, RemoteError } from '../link/remote-call.ts';
import { checkDenyRules } from './policy.ts';
import type { ApprovalRecorder } from './recorder.ts';
import type { Rules } from './rules.ts';
import type { Sites } from './sites.ts';

/** Holds the tools that the hub itself carries out to the deny rules, whichever worker calls them. */
export class RemoteGuard {
  constructor(private readonly options: { rules: Rules; sites: Sites; recorder: ApprovalRecorder }) {}

  /** Throws if a rule denies the tool behind the call's route. */
  check({ session, route, requestId, workerId, runId, arguments: given }: RemoteCall): void {
    const { rules, sites, recorder } = this.options;
    const name = Object.keys(TOOLS).find((each) => toolNamed(each)?.routes?.includes(route));
    if (name === undefined) return;
    const call = { id: requestId, name, arguments: given };
    const site = sites.of(session);
    const own = rules.applyingTo(session, site).filter(({ rule }) => rule.tool === name);
    const verdict = checkDenyRules(call, { rules: own, site }, 'full');
    if (!verdict || !('decision' in verdict)) return;
    if (verdict.decidedBy.by === 'rule') rules.countUse(verdict.decidedBy.ruleIds);
    const ids = { id: randomUUID(), sessionId: session.id, workerId, runId, confirmationId: requestId };
    recorder.queueRemoteDenial(session, { ...ids, call, receivedAt: Date.now() }, verdict);
    throw new RemoteError('policy_forbidden', `the call was denied: ${verdict.reason}`);
  }
}
