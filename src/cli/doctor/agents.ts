import type { Settings } from '../../../protocol/settings.ts';
import type { Hub } from '../../../router/client/index.ts';
import { agentStates } from '../../hub/config/agents.ts';
import { Keys } from '../../hub/config/keys.ts';
import { type Finding, findingsFor } from './finding.ts';

/** A running hub has its own PATH and variables. Nobody needs every agent, so a missing one is no warning. */
export async function checkAgents({ dataDir }: Settings, hub: Hub | undefined): Promise<Finding[]> {
  const { ok, warn } = findingsFor('agents');
  const states = (await hub?.client.agent.states.query()) ?? agentStates(process.env, new Keys(dataDir, process.env));
  return states.map(({ name, state, install, login, keyNames }) => {
    if (state === 'ready') return ok(`${name} is ready`);
    if (state === 'not-installed') return ok(`${name} is not installed; to have it: ${install}`);
    return warn(`${name} is not signed in`, `run "${login.join(' ')}", or give the hub ${keyNames[0]}`);
  });
}
