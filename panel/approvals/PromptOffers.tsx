import Box from 'lucide-solid/icons/box';
import Globe from 'lucide-solid/icons/globe';
import { type JSX, Show } from 'solid-js';
import type { Approval } from '../../protocol/approvals.ts';
import { connectionOf } from '../../protocol/transcript/confined.ts';
import { useHub } from '../hub/context.tsx';
import { May } from '../hub/May.tsx';
import { MODE_MEANINGS, modeChoices } from '../modes/mode-choices.ts';
import { AlwaysAllow } from '../rules/AlwaysAllow.tsx';
import { Button } from '../ui/Button.tsx';

/** Ways to approve that spare later prompts. `onConfined` approves this call confined, once `first` has succeeded. */
export function PromptOffers(props: {
  approval: Approval;
  blocked: string | false;
  onConfined: (first?: () => Promise<unknown>) => void;
}): JSX.Element {
  const hub = useHub();
  const { sessionId } = props.approval;

  function canSwitch(): boolean {
    const session = hub.session(sessionId);
    if (!hub.can('admin') || !session || session.confirmMode === 'auto') return false;
    return modeChoices(hub, session).some(({ value, blocked }) => value === 'auto' && !blocked);
  }

  const switchToAuto = (): Promise<unknown> =>
    hub.client.session.setConfirmMode.mutate({ id: sessionId, mode: 'auto' });

  async function allowForSession(): Promise<void> {
    for (const rule of props.approval.suggestedRules) {
      await hub.client.approval.addRule.mutate({ ...rule, effect: 'allow', sessionId });
    }
  }

  return (
    <div class="approval-offers">
      <Show when={props.approval.autoWouldCover}>
        <Button
          variant="ghost"
          size="sm"
          tip={canSwitch() ? MODE_MEANINGS.auto : 'Runs this call in the sandbox'}
          blocked={props.blocked}
          onClick={() => props.onConfined(canSwitch() ? switchToAuto : undefined)}
        >
          <Box />
          {canSwitch() ? 'Switch to Auto and run confined' : 'Run confined'}
        </Button>
      </Show>
      <May scope="admin">
        <Show when={connectionOf(props.approval.call) && props.approval.suggestedRules.length > 0}>
          <Button
            variant="ghost"
            size="sm"
            tip={`Adds a rule for ${props.approval.suggestedRules[0]?.host}`}
            blocked={props.blocked}
            onClick={() => props.onConfined(allowForSession)}
          >
            <Globe />
            Allow for this session
          </Button>
        </Show>
        <AlwaysAllow approval={props.approval} />
      </May>
    </div>
  );
}
