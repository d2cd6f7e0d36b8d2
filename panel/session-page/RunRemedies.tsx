import { type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { canContinue } from '../../protocol/transcript/describe.ts';
import type { OutcomeRow } from '../../protocol/transcript/rows.ts';
import { usePanel } from '../context/panel.ts';
import { CHANGE_SPEC } from '../sessions/actions.tsx';
import { Button } from '../ui/Button.tsx';

/** The buttons that mend a run which did not complete, and let its work go on. */
export function RunRemedies(props: { session: Session; row: OutcomeRow; onContinue: () => void }): JSX.Element {
  const panel = usePanel();
  const { session } = props;
  const blamesModel = (): boolean =>
    props.row.failure?.stage === 'model_request' && session.lastRunId === props.row.runId;
  return (
    <>
      <Show when={blamesModel() && CHANGE_SPEC.applies(session)}>
        <Button size="sm" onClick={() => CHANGE_SPEC.run(panel, session)}>
          Change settings…
        </Button>
      </Show>
      <Show when={!session.parent && canContinue(props.row, session)}>
        <Button size="sm" onClick={props.onContinue}>
          Continue run
        </Button>
      </Show>
    </>
  );
}
