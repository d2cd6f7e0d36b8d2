/** What an agent asks a person. It travels and waits as an approval does, and only a person settles it. */
import { z } from 'zod';
import { answerText, MAX_ANSWER_LENGTH } from './answer-text.ts';

export { QUESTION_TOOL } from './tool-names.ts';
export { answerText, MAX_ANSWER_LENGTH };
export const MAX_QUESTIONS = 8;

const choiceSchema = z.object({ label: z.string().min(1).max(500), description: z.string().max(2000).optional() });

export const userQuestionSchema = z
  .object({
    text: z.string().min(1).max(8000),
    choices: z
      .array(choiceSchema)
      .max(32)
      .refine((all) => new Set(all.map(({ label }) => label)).size === all.length, 'must have different labels')
      .default([]),
    /** Several choices may be picked. */
    multiple: z.boolean().default(false),
    /** The person may write an answer, beside a choice or in place of one. */
    freeText: z.boolean().default(true),
  })
  .refine(({ choices, freeText }) => freeText || choices.length > 0, 'needs choices, or free text');
export const userQuestionsSchema = z.array(userQuestionSchema).min(1).max(MAX_QUESTIONS);

export type UserQuestion = z.input<typeof userQuestionSchema>;
export type OpenQuestion = z.output<typeof userQuestionSchema>;

/** One for each question, in order. `choices` are labels. One with neither choices nor text skips its question. */
export const userAnswersSchema = z
  .array(
    z.strictObject({
      choices: z.array(z.string().max(500)).max(32).default([]),
      text: z.string().trim().max(MAX_ANSWER_LENGTH).default(''),
    }),
  )
  .max(MAX_QUESTIONS);
export type UserAnswer = z.output<typeof userAnswersSchema>[number];

export type QuestionOutcome =
  | { outcome: 'answered'; answers: UserAnswer[] }
  | { outcome: 'declined'; reason: string }
  /** The run is unattended, or the deadline passed. */
  | { outcome: 'nobody' }
  | { outcome: 'cancelled' };

function flawOfAnswer({ choices, multiple, freeText }: OpenQuestion, answer: UserAnswer): string | null {
  const labels = choices.map(({ label }) => label);
  const unknown = answer.choices.find((label) => !labels.includes(label));
  if (unknown !== undefined) return `has no choice ${JSON.stringify(unknown)}`;
  if (!multiple && answer.choices.length > 1) return 'takes one choice only';
  if (new Set(answer.choices).size < answer.choices.length) return 'takes each choice once';
  return answer.text && !freeText ? `takes only a choice: ${labels.join(', ')}` : null;
}

/** Why these are no answers to those questions, or `null`. */
export function flawOfAnswers(questions: OpenQuestion[], answers: UserAnswer[]): string | null {
  if (answers.length !== questions.length) {
    return `give one answer for each question: ${questions.length}, not ${answers.length}`;
  }
  for (const [index, question] of questions.entries()) {
    const flaw = flawOfAnswer(question, answers[index] ?? { choices: [], text: '' });
    if (flaw) return `question ${index + 1} ${flaw}`;
  }
  return answers.some((answer) => answerText(answer)) ? null : 'answer at least one question, or decline';
}
