import Clock from 'lucide-solid/icons/clock';
import MessageQuestion from 'lucide-solid/icons/message-circle-question-mark';
import { createSignal, Index, type JSX, onCleanup } from 'solid-js';
import { answerText } from '../../protocol/answer-text.ts';
import type { Decision } from '../../protocol/approvals.ts';
import type { OpenQuestion, UserAnswer } from '../../protocol/questions.ts';
import { errorCode } from '../../router/client/core.ts';
import { usePanel } from '../context/panel.ts';
import { describeFailure } from '../hub/failure.ts';
import { May } from '../hub/May.tsx';
import { createArming } from '../ui/arming.ts';
import { Button } from '../ui/Button.tsx';
import { isComposing, isShortcut, shortcutLabel } from '../ui/keys.ts';
import { toast } from '../ui/Toasts.tsx';
import { createClock, formatMoment, formatSpan } from '../ui/time.ts';
import type { ApprovalCardProps } from './ApprovalCard.tsx';
import { QuestionField } from './QuestionField.tsx';
import './approvals.css';
import './questions.css';

const UNANSWERED: UserAnswer = { choices: [], text: '' };

export function QuestionCard(props: ApprovalCardProps & { questions: OpenQuestion[] }): JSX.Element {
  const { hub, reasons } = usePanel();
  const now = createClock(1000);
  // Kept where a half-written reason is, so that it outlasts a change of page and a restart of the hub.
  const [draft, setDraft] = reasons(props.approval);
  const answers = (): UserAnswer[] => JSON.parse(draft() ?? 'null') ?? props.questions.map(() => UNANSWERED);
  const [sending, setSending] = createSignal(false);
  const armed = createArming(() => props.position);
  const heading = (): string => (props.questions.length === 1 ? 'A question' : `${props.questions.length} questions`);
  let card: HTMLElement | undefined;

  const blocked = (): string | false =>
    (!hub.can('approve') && 'This token cannot answer') ||
    hub.offline() ||
    (props.approval.state === 'awaiting-identity' && 'The worker has not identified itself yet') ||
    (sending() && 'Waiting for the hub') ||
    (!armed() && 'One moment');
  const isEmpty = (): boolean => !answers().some((answer) => answerText(answer).trim());

  async function send(decision: Decision): Promise<void> {
    if (blocked() || (decision === 'approved' && isEmpty())) return;
    setSending(true);
    try {
      const given = decision === 'approved' ? answers() : undefined;
      await hub.client.approval.decide.mutate({ id: props.approval.id, decision, answers: given });
    } catch (error) {
      setSending(false);
      toast(`Could not answer: ${describeFailure(error)}`, errorCode(error) === 'CONFLICT' ? 'neutral' : 'failed');
    }
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (isComposing(event) || event.repeat) return;
    const isBare = !(event.target instanceof HTMLTextAreaElement || event.ctrlKey || event.metaKey || event.altKey);
    if (isShortcut(event, 'enter')) void send('approved');
    else if (event.key === 'Escape') props.onLeave('escape');
    else if (isBare && (event.key === 'j' || event.key === 'k')) props.onStep(event.key === 'j' ? 1 : -1);
    else return;
    event.preventDefault();
  }

  onCleanup(() => {
    // The rest of an answer that is being typed must not become keys for the next approval.
    const interrupted = document.activeElement instanceof HTMLTextAreaElement && !sending();
    if (card?.contains(document.activeElement) && !interrupted) queueMicrotask(() => props.onLeave('closed'));
  });

  return (
    <article
      ref={card}
      class="approval"
      tabIndex={-1}
      aria-label={`${heading()} from ${hub.titleOf(props.approval.sessionId)}`}
      onKeyDown={onKeyDown}
    >
      <div class="approval-head row">
        <MessageQuestion />
        <h2 class="truncate">{heading()} for you</h2>
        <div class="approval-aside row">{props.children}</div>
      </div>
      <div class="approval-body questions">
        <Index each={props.questions}>
          {(question, index) => (
            <QuestionField
              question={question()}
              answer={answers()[index] ?? UNANSWERED}
              onAnswer={(answer) => setDraft(JSON.stringify(answers().with(index, answer)))}
            />
          )}
        </Index>
      </div>
      <div class="approval-foot row">
        <span class="approval-status grow row muted small" title={formatMoment(props.approval.deadlineAt)}>
          <Clock />
          Goes on without you in {formatSpan(props.approval.deadlineAt - now())}
        </span>
        <May scope="approve" fallback={<span class="muted small">This token cannot answer.</span>}>
          <kbd class="approval-keys">{shortcutLabel('Enter')} answers</kbd>
          <Button blocked={blocked()} onClick={() => send('denied')}>
            Decline
          </Button>
          <Button
            variant="primary"
            blocked={blocked() || (isEmpty() && 'Pick or write an answer first')}
            onClick={() => send('approved')}
          >
            Answer
          </Button>
        </May>
      </div>
    </article>
  );
}
