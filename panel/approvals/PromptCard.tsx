import { type JSX, lazy, Show } from 'solid-js';
import { Guard } from '../ui/Guard.tsx';
import { ApprovalCard, type ApprovalCardProps } from './ApprovalCard.tsx';

const QuestionCard = lazy(async () => ({ default: (await import('./QuestionCard.tsx')).QuestionCard }));

/** Whatever waits for a person: a call to decide, or questions to answer. */
export function PromptCard(props: ApprovalCardProps): JSX.Element {
  return (
    <Show when={props.approval.questions} fallback={<ApprovalCard {...props} />}>
      {(questions) => (
        <Guard>
          <QuestionCard {...props} questions={questions()} />
        </Guard>
      )}
    </Show>
  );
}
