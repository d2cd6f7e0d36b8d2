import type { Verdict } from '../../../protocol/approvals.ts';
import { asObject, asString, parseJson } from '../../../protocol/json.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import type { CheckpointRows } from '../store/checkpoint-rows.ts';
import type { Writer } from '../store/writer.ts';
import { checkDenyRules, NO_OFFERS, type Pass, type Policy, type Referral } from './policy.ts';
import type { Site } from './site.ts';

const PURPOSE = 'mcp';
const CAUTION =
  "The repository's .mcp.json names this MCP server. Once approved, exactly this starts with your full rights, " +
  'in every session of this repository, without asking';

/** A checkout counts as the repository that it was made from. */
const repositoryOf = ({ checkout, workspaces }: Site): string | undefined => checkout?.repository ?? workspaces[0];

/** The MCP servers of repositories that a person has approved. No mode or allow rule adds one. */
export class TrustedServers {
  constructor(
    private readonly rows: CheckpointRows,
    private readonly writer: Writer,
  ) {}

  judge(call: Call, policy: Policy): Verdict | Referral | Pass {
    const objection = checkDenyRules(call, policy, 'full');
    if (objection && 'decision' in objection) return objection;
    if (policy.mode === 'deny') {
      return { decision: 'denied', reason: 'the session denies every call', decidedBy: { by: 'mode' } };
    }
    if (objection) return { ...objection, caution: `${objection.caution}. ${CAUTION}` };
    const repository = repositoryOf(policy.site);
    const isKnown = repository && this.rows.isApproved(repository, PURPOSE, JSON.stringify(call.arguments));
    return isKnown ? { pass: 'full' } : { ...NO_OFFERS, caution: CAUTION };
  }

  /** Of the servers that were ever approved for this site's repository. */
  namesAt(site: Site): string[] {
    const approved = this.rows.approved(repositoryOf(site) ?? '', PURPOSE);
    return [...new Set(approved.map((text) => asString(asObject(parseJson(text)).server)))];
  }

  remember(call: Call, site: Site): void {
    const repository = repositoryOf(site);
    if (!repository) return;
    this.writer.queue({ apply: () => this.rows.approve(repository, PURPOSE, JSON.stringify(call.arguments)) });
    this.writer.flush();
  }
}
