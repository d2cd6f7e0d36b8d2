import type { JSX } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { canContinue } from '../../protocol/transcript/describe.ts';
import type { OutcomeRow } from '../../protocol/transcript/rows.ts';
import type { Remedy } from './obstacle.ts';
import Remedies from './Remedies.tsx';
import { remediesFor } from './trouble.ts';

/** The buttons that mend a run which did not complete, and let its work go on. */
export default function RunRemedies(props: { session: Session; row: OutcomeRow }): JSX.Element {
  function names(): Remedy[] {
    const { session, row } = props;
    if (session.parent || session.lastRunId !== row.runId) return [];
    const cause = row.failure?.cause ?? null;
    const mending = cause || row.failure?.stage === 'model_request' ? remediesFor(session, cause) : [];
    return canContinue(row, session) ? [...mending, 'continue'] : mending;
  }
  return <Remedies session={props.session} names={names()} />;
}
