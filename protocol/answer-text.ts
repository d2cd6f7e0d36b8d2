/** Apart from `questions.ts`, so that the panel can show a question without loading zod. */
import type { UserAnswer } from './questions.ts';

export const MAX_ANSWER_LENGTH = 8000;

/** `""` for a question that was skipped. */
export function answerText({ choices, text }: UserAnswer): string {
  return [choices.join(', '), text].filter(Boolean).join('; ');
}
