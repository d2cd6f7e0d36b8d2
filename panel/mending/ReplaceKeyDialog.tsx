import { createSignal, type JSX, Show } from 'solid-js';
import { ANY_SERVER_KEY, serverKeyName } from '../../protocol/server-key.ts';
import { useHub } from '../hub/context.tsx';
import { agentName, modelInUse } from '../hub/session-status.ts';
import type { SessionDialogProps } from '../sessions/actions.tsx';
import { stepAfterMending } from '../sessions/next-step.ts';
import { TextField } from '../ui/Field.tsx';
import { FormModal } from '../ui/Modal.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';

/** Replaces the key that the session's provider refused, and goes on with the run. */
export default function ReplaceKeyDialog(props: SessionDialogProps): JSX.Element {
  const hub = useHub();
  const { id, spec, lastFailure } = props.session;
  const { baseUrl } = spec;
  const refused = lastFailure?.keyName ?? null;
  // The key for any server would take this one's secret to all the others.
  const getsOwnKey =
    baseUrl && (spec.provider ?? 'custom') === 'custom' && (refused ?? ANY_SERVER_KEY) === ANY_SERVER_KEY;
  const name = getsOwnKey ? serverKeyName(baseUrl) : refused;
  const [key, setKey] = createSignal('');
  const next = stepAfterMending(props.session);

  /** Whatever else is wrong shows in the run, where it can be mended. */
  async function tryKey(): Promise<void> {
    const server = baseUrl ? { baseUrl, api: spec.api } : { provider: spec.provider };
    const choice = { ...server, sessionId: id, model: modelInUse(props.session), key: key() };
    const { problem } = await hub.client.config.tryModel.mutate(choice);
    if (problem?.cause === 'key') throw new Error(`The key does not work. ${problem.message}`);
  }

  async function replace(): Promise<void> {
    if (!spec.acp) await tryKey();
    const change = getsOwnKey ? { spec: { baseUrl } } : {};
    await hub.client.task.change.mutate({ id, ...change, keys: { [name ?? '']: key() }, next });
  }

  return (
    <FormModal
      title="Replace the key"
      submit={next ? 'Save and retry' : 'Save'}
      blocked={hub.offline() || (name === null && 'This key is not the hub’s to replace')}
      onSubmit={replace}
      onClose={props.onClose}
    >
      <Show
        when={name}
        fallback={
          <NoticeBox tone="attention">
            This session’s worker file names no variable for its key. Edit {hub.info().dataDir}/sessions/{id}
            /config/config.yaml, or choose another provider under Change settings.
          </NoticeBox>
        }
      >
        <TextField
          label="API key"
          type="password"
          autocomplete="new-password"
          required
          data-autofocus
          hint={`For ${baseUrl ? new URL(baseUrl).host : (spec.provider ?? agentName(props.session))}. Kept on the hub as ${name}, and never shown again.`}
          value={key()}
          onValue={setKey}
        />
      </Show>
    </FormModal>
  );
}
