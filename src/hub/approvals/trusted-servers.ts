import type { Verdict } from '../../../protocol/approvals.ts';
import { asObject, asString, parseJson } from '../../../protocol/json.ts';
import { AGENT_SETTINGS_TOOL } from '../../../protocol/tool-names.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import type { CheckpointRows } from '../store/checkpoint-rows.ts';
import type { Writer } from '../store/writer.ts';
import { checkDenyRules, judge, NO_OFFERS, type Pass, type Policy, type Referral } from './policy.ts';
import type { Site } from './site.ts';

const LATER = 'with your full rights, in every session of this repository, without asking';
const SERVER = {
  purpose: 'mcp',
  caution: `The repository's .mcp.json names this MCP server. Once approved, exactly this starts ${LATER}`,
};
const SETTINGS = {
  purpose: 'agent-settings',
  caution: `The repository has these settings for the agent. Once approved, what they name starts ${LATER}`,
};

const kindOf = ({ name }: Call): typeof SERVER => (name === AGENT_SETTINGS_TOOL ? SETTINGS : SERVER);

/** A checkout counts as the repository that it was made from. */
const repositoryOf = ({ checkout, workspaces }: Site): string | undefined => checkout?.repository ?? workspaces[0];

/** The MCP servers of repositories, and their settings for agents, that a person has approved. No mode or allow rule adds one. */
export class TrustedServers {
  constructor(
    private readonly rows: CheckpointRows,
    private readonly writer: Writer,
  ) {}

  judge(call: Call, policy: Policy): Verdict | Referral | Pass {
    const { purpose, caution } = kindOf(call);
    const objection = checkDenyRules(call, policy, 'full');
    if (objection && 'decision' in objection) return objection;
    if (policy.mode === 'deny') {
      return { decision: 'denied', reason: 'the session denies every call', decidedBy: { by: 'mode' } };
    }
    if (objection) return { ...objection, caution: `${objection.caution}. ${caution}` };
    // The agent's own commands have those rights too.
    if (policy.mode === 'approve' && call.name === AGENT_SETTINGS_TOOL) return judge(call, policy);
    const repository = repositoryOf(policy.site);
    const isKnown = repository && this.rows.isApproved(repository, purpose, JSON.stringify(call.arguments));
    return isKnown ? { pass: 'full' } : { ...NO_OFFERS, caution };
  }

  /** Of the servers that were ever approved for this site's repository. */
  namesAt(site: Site): string[] {
    const approved = this.rows.approved(repositoryOf(site) ?? '', SERVER.purpose);
    return [...new Set(approved.map((text) => asString(asObject(parseJson(text)).server)))];
  }

  remember(call: Call, site: Site): void {
    const repository = repositoryOf(site);
    if (!repository) return;
    const { purpose } = kindOf(call);
    this.writer.queue({ apply: () => this.rows.approve(repository, purpose, JSON.stringify(call.arguments)) });
    this.writer.flush();
  }
}
