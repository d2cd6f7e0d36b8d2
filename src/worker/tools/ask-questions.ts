import { z } from 'zod';
import { answerText, QUESTION_TOOL, type UserAnswer } from '../../../protocol/questions.ts';
import { formatToolText } from '../../../protocol/tool-text.ts';
import { defineTool, type Tool } from './tool.ts';

const GO_ON = 'Do not ask this again. Go on with your best judgement, and say what you assumed.';

/** Models often give a choice as its label alone. */
const choice = z.preprocess(
  (given) => (typeof given === 'string' ? { label: given } : given),
  z.object({ label: z.string().min(1).max(500), description: z.string().max(2000).optional() }),
);

export function answersText(questions: { text: string }[], answers: UserAnswer[]): string {
  return formatToolText(
    ...answers.map((answer, index) => ({
      fields: { question: questions[index]?.text },
      blocks: [{ name: 'answer', body: answerText(answer) }],
    })),
  );
}

export function askQuestionsTool(): Tool {
  return defineTool({
    name: QUESTION_TOOL,
    description:
      'Ask the user and wait for the answer. Only for a decision that is theirs and that you cannot look up. ' +
      'They can always write an answer of their own, so offer no "Other" choice.',
    schema: z.strictObject({
      questions: z
        .array(
          z.object({
            text: z.string().min(1).max(8000),
            choices: z.array(choice).max(12).optional(),
            multiple: z.boolean().optional().describe('Several choices may be picked'),
          }),
        )
        .min(1)
        .max(4),
    }),
    type: 'serial_write',
    async run({ questions }, run, { callId }) {
      const reply = await run.ask(questions, { callId });
      switch (reply.outcome) {
        case 'answered':
          return answersText(questions, reply.answers);
        case 'declined':
          return formatToolText({
            fields: { status: 'the user declined to answer', reason: reply.reason, hint: GO_ON },
          });
        case 'nobody':
          return formatToolText({ fields: { status: 'nobody is there to answer', hint: GO_ON } });
        case 'cancelled':
          return { cancelled: 'The run was cancelled before the user answered.' };
      }
    },
  });
}
