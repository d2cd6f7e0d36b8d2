import { createSignal, For, type JSX } from 'solid-js';
import type { Approval } from '../../protocol/approvals.ts';
import { errorMessage } from '../../protocol/text.ts';
import { useHub } from '../hub/context.tsx';
import { SelectField } from '../ui/Field.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { toast } from '../ui/Toasts.tsx';
import { RuleScope } from './RuleScope.tsx';

type Offer = Pick<Approval, 'id' | 'sessionId' | 'suggestedRules'>;

export default function AlwaysAllowDialog(props: ModalProps & { offer: Offer }): JSX.Element {
  const hub = useHub();
  const { id, sessionId, suggestedRules } = props.offer;
  const [where, setWhere] = createSignal(sessionId);

  async function allow(): Promise<void> {
    for (const rule of suggestedRules) {
      await hub.client.approval.addRule.mutate({ ...rule, effect: 'allow', sessionId: where() || undefined });
    }
    await hub.client.approval.decide
      .mutate({ id, decision: 'approved' })
      .catch((error: unknown) => toast(`The rule is saved, but ${errorMessage(error)}`, 'neutral'));
  }

  return (
    <FormModal
      title="Always allow"
      submit="Save and approve"
      blocked={hub.offline()}
      onSubmit={allow}
      onClose={props.onClose}
    >
      <ul class="rule-offers">
        <For each={suggestedRules}>
          {(rule) => (
            <li>
              Allow <RuleScope rule={rule} />
            </li>
          )}
        </For>
      </ul>
      <SelectField
        label="Where"
        options={[sessionId, '']}
        describe={(option) => (option ? `Only in ${option}, not its subagents` : 'In all sessions, now and later')}
        value={where()}
        onValue={setWhere}
      />
      <p class="muted small">
        {suggestedRules.some(({ commandPrefix }) => commandPrefix)
          ? 'You are still asked when a call also runs another command, substitutes or redirects, or sets variables or its directory. '
          : 'That includes paths outside the workspace. '}
        A rule is not a sandbox: it does not limit what an allowed program does. Revoke it under Rules.
      </p>
    </FormModal>
  );
}
