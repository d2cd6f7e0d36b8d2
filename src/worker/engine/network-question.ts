import type { NetworkArguments } from '../../../protocol/confinement.ts';
import type { CallVerdict } from '../wire/confirm.ts';
import type { Run } from './engine.ts';

/** A confined process may outlast its run, so the question belongs to the latest. Before any, nobody is asked. */
export async function askAboutConnection(
  latestRun: Run | null,
  workspace: string,
  question: NetworkArguments,
  withdrawn: AbortSignal,
): Promise<CallVerdict> {
  const id = `network-${crypto.randomUUID()}`;
  const call = { id, name: 'network', arguments: question, type: 'serial_write', security: 'require_confirm' };
  const facts = { workspace, confinable: true, paths: [], incomplete: false, routine: false };
  return latestRun?.confirmApart(call, withdrawn, facts) ?? { decision: 'cancelled' };
}
