import { createUniqueId, For, type JSX, Show } from 'solid-js';
import { MAX_ANSWER_LENGTH } from '../../protocol/answer-text.ts';
import type { OpenQuestion, UserAnswer } from '../../protocol/questions.ts';
import { Revealed } from '../transcript/tools/Revealed.tsx';

type QuestionFieldProps = { question: OpenQuestion; answer: UserAnswer; onAnswer: (answer: UserAnswer) => void };

export function QuestionField(props: QuestionFieldProps): JSX.Element {
  const group = createUniqueId();
  const isPicked = (label: string): boolean => props.answer.choices.includes(label);

  /** A second click takes a choice back, also a single one: the person may want only their own words. */
  function toggle(label: string): void {
    const others = props.question.multiple ? props.answer.choices.filter((each) => each !== label) : [];
    props.onAnswer({ ...props.answer, choices: isPicked(label) ? others : [...others, label] });
  }

  return (
    <fieldset class="question">
      <legend>
        <Revealed text={props.question.text} />
      </legend>
      <For each={props.question.choices}>
        {({ label, description }) => (
          <label class="question-choice">
            <input
              type={props.question.multiple ? 'checkbox' : 'radio'}
              name={group}
              checked={isPicked(label)}
              onClick={() => toggle(label)}
            />
            <span>
              <Revealed text={label} />
              <Show when={description}>
                {(text) => (
                  <span class="question-description muted small">
                    <Revealed text={text()} />
                  </span>
                )}
              </Show>
            </span>
          </label>
        )}
      </For>
      <Show when={props.question.freeText}>
        <textarea
          class="text-input"
          rows={1}
          aria-label="Your own answer"
          placeholder={props.question.choices.length > 0 ? 'Or write your own answer' : 'Write your answer'}
          maxLength={MAX_ANSWER_LENGTH}
          value={props.answer.text}
          onInput={(event) => props.onAnswer({ ...props.answer, text: event.currentTarget.value })}
        />
      </Show>
    </fieldset>
  );
}
