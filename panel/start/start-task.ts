import type { ConfirmMode } from '../../protocol/content.ts';
import type { SessionSpec } from '../../protocol/session.ts';
import type { OutgoingMessage } from '../composer/draft.ts';
import { contentToSend } from '../composer/outgoing.ts';
import { sessionHref } from '../context/route.ts';
import type { HubMirror } from '../hub/context.tsx';
import { triesHref } from '../tries/route.ts';
import type { Contender } from './agents.ts';
import type { Place } from './place.ts';

export type TaskOrder = {
  message: OutgoingMessage;
  place: Place;
  agents: Contender[];
  confirmMode: ConfirmMode;
  /** Called with the agent whose choice is wrong, before that is thrown. */
  onWrongAgent: (agent: Contender) => void;
};

async function prepareAll({ agents, onWrongAgent }: TaskOrder): Promise<SessionSpec[]> {
  const results = await Promise.allSettled(agents.map(({ form }) => form().prepare()));
  return results.map((result, index) => {
    if (result.status === 'fulfilled') return result.value;
    const agent = agents[index];
    if (agent) onWrongAgent(agent);
    throw result.reason;
  });
}

/** Starts one task, or a try for each of several agents. Gives the address of its page. */
export async function startTask(hub: HubMirror, order: TaskOrder): Promise<string> {
  const { message, agents, confirmMode } = order;
  const content = contentToSend(hub, message);
  const isCompared = agents.length > 1;
  const { spec, remember } = await order.place.settle(isCompared);
  const specs = await prepareAll(order);
  const keys = Object.fromEntries(agents.flatMap(({ form }) => Object.entries(form().keys?.() ?? {})));
  const task = { content, confirmMode, keys, requestId: message.requestId };
  const { id } = isCompared
    ? await hub.client.tries.start.mutate({ ...task, spec, tries: specs.map((own) => ({ spec: own })) })
    : await hub.client.task.start.mutate({ ...task, spec: { ...specs[0], ...spec } });
  remember();
  agents[0]?.remember();
  return isCompared ? triesHref(id) : sessionHref(id);
}
