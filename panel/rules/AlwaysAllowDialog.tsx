import { createSignal, For, type JSX } from 'solid-js';
import type { Approval, NewRule } from '../../protocol/approvals.ts';
import { errorMessage } from '../../protocol/text.ts';
import { toolNamed } from '../../protocol/tools.ts';
import { useHub } from '../hub/context.tsx';
import { SelectField } from '../ui/Field.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { toast } from '../ui/Toasts.tsx';
import { RuleScope } from './RuleScope.tsx';

type Offer = Pick<Approval, 'id' | 'sessionId' | 'workspace' | 'suggestedRules'> & { isConfinable: boolean };

function howItRuns({ suggestedRules, isConfinable }: Offer): string {
  const kind = toolNamed(suggestedRules[0]?.tool ?? '')?.kind;
  if (kind === 'network') return 'Commands stay confined, and can send this host whatever they may read.';
  if (kind !== 'command') {
    return isConfinable
      ? 'This call and later ones run confined. You are still asked about a file outside the workspace, or a protected one.'
      : 'These calls cannot be confined here, so they run with your full rights. You are still asked about a path that names a place outside the workspace.';
  }
  const stillAsked =
    'You are still asked when a call also runs another command, substitutes, redirects or sets variables';
  return isConfinable
    ? `This call and later ones run confined: they write only to the workspace, read no secrets, and ask before they connect. ${stillAsked}.`
    : `These calls cannot be confined here, so they run with your full rights. ${stillAsked}, or names anything outside the workspace.`;
}

export default function AlwaysAllowDialog(props: ModalProps & { offer: Offer }): JSX.Element {
  const hub = useHub();
  const { id, sessionId, workspace, suggestedRules, isConfinable } = props.offer;
  const places: Record<string, { label: string; scope: Pick<NewRule, 'sessionId' | 'workspace'> }> = {
    session: { label: `Only in ${hub.titleOf(sessionId)}, not its subagents`, scope: { sessionId } },
    ...(workspace && { workspace: { label: `In every session in ${workspace}`, scope: { workspace } } }),
    everywhere: { label: 'In all sessions, now and later', scope: {} },
  };
  const [where, setWhere] = createSignal('session');
  const reachesUnconfined = (): boolean =>
    where() !== 'session' && isConfinable && suggestedRules.some(({ commandPrefix }) => commandPrefix);

  async function allow(): Promise<void> {
    for (const rule of suggestedRules) {
      await hub.client.approval.addRule.mutate({ ...rule, effect: 'allow', ...places[where()]?.scope });
    }
    await hub.client.approval.decide
      .mutate({ id, decision: 'approved', access: isConfinable ? 'confined' : undefined })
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
        options={Object.keys(places)}
        describe={(option) => places[option]?.label ?? option}
        value={where()}
        onValue={setWhere}
      />
      <p class="muted small">
        {howItRuns(props.offer)}
        {reachesUnconfined() && ' In a session without a sandbox, what it covers runs with your full rights.'} Revoke it
        under Rules.
      </p>
    </FormModal>
  );
}
