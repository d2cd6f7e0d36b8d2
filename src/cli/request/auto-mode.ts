import type { ConfirmMode } from '../../../protocol/content.ts';
import type { Session } from '../../../protocol/session.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { printNote } from '../common/output.ts';
import { usageError } from './ending.ts';

function noAutoMode(why: string): Error {
  return usageError(
    `--confirm auto needs a sandbox: ${why.replace(/\.$/, '')}. Until then, use --confirm ask, or --allow`,
  );
}

/** `undefined` if the worker ends without a word, which the request then reports. */
async function firstReport(client: HubClient, id: string, signal: AbortSignal): Promise<Session['worker'] | undefined> {
  const { promise, resolve, reject } = Promise.withResolvers<Session['worker'] | undefined>();
  const subscription = client.session.onChange.subscribe(undefined, {
    signal,
    onData({ sessions }) {
      const session = sessions.find((each) => each.id === id);
      if (session?.worker) resolve(session.worker);
      else if (session && session.process?.exitedAt !== null) resolve(undefined);
    },
    onError: reject,
  });
  signal.addEventListener('abort', () => resolve(undefined));
  return promise.finally(() => subscription.unsubscribe());
}

/** Only a worker knows whether it has a sandbox, so one is started before the model is asked anything. */
export async function requireSandbox(client: HubClient, session: Session, signal: AbortSignal): Promise<void> {
  const { id, spec, confirmMode, process, startedElsewhere } = session;
  // Another agent is confined as a whole and from its start, which only the session's mode brings about.
  if (spec.acp && confirmMode !== 'deny' && session.sandbox?.available !== false) {
    await client.session.setConfirmMode.mutate({ id, mode: 'auto' });
  }
  const needsStart = !session.worker && !startedElsewhere;
  if (needsStart && process?.exitedAt !== null) await client.session.start.mutate({ id });
  const sandbox = needsStart && !signal.aborted ? (await firstReport(client, id, signal))?.sandbox : session.sandbox;
  if (sandbox?.available === false) throw noAutoMode(sandbox.reason);
}

/** Gives the mode that the session must change to, if `--confirm` is to see the calls that it is meant to answer. */
export async function prepareForConfirm(
  client: HubClient,
  session: Session,
  confirm: ConfirmMode | undefined,
  signal: AbortSignal,
): Promise<ConfirmMode | undefined> {
  const { id, confirmMode } = session;
  if (confirm === 'auto') await requireSandbox(client, session, signal);
  if (confirm !== 'ask' && confirm !== 'deny') return undefined;
  if (confirmMode === 'approve') {
    printNote(`simplex-hub: "${id}" is in Approve mode, so its calls run without asking; change that in the panel`);
  }
  return confirmMode === 'auto' ? 'ask' : undefined;
}
