import type { Decision, Verdict } from '../../../protocol/approvals.ts';
import { flawOfAnswers, type OpenQuestion, type UserAnswer } from '../../../protocol/questions.ts';
import { HubError } from '../../system/errors.ts';

/** Approving questions without answers says that nobody is there, which is what a script that approves all means. */
export function verdictOnQuestions(
  questions: OpenQuestion[] | undefined,
  { decision, reason, answers }: { decision: Decision; reason?: string; answers?: UserAnswer[] },
): Verdict {
  const decidedBy = { by: 'operator' } as const;
  if (!questions) throw new HubError('invalid_arguments', 'this is a call to approve or deny, and takes no answers');
  if (!answers) {
    const usual = decision === 'approved' ? 'nobody is here to answer' : 'operator decision';
    return { decision, reason: reason || usual, decidedBy };
  }
  const flaw = decision === 'denied' ? 'answers go with the decision "approved"' : flawOfAnswers(questions, answers);
  if (flaw) throw new HubError('invalid_arguments', flaw);
  return { decision, reason: reason || 'answered', decidedBy, answers };
}
