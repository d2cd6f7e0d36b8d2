import { type JSX, Show } from 'solid-js';
import { ApprovalCard, type ApprovalCardProps } from './ApprovalCard.tsx';
import { QuestionCard } from './QuestionCard.tsx';

/** Whatever waits for a person: a call to decide, or questions to answer. */
export function PromptCard(props: ApprovalCardProps): JSX.Element {
  return (
    <Show when={props.approval.questions} fallback={<ApprovalCard {...props} />}>
      {(questions) => <QuestionCard {...props} questions={questions()} />}
    </Show>
  );
}
