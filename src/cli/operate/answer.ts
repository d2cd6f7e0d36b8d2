import { answerText } from '../../../protocol/questions.ts';
import { inert } from '../common/entry-text.ts';
import { printJson, printLines, shortId } from '../common/output.ts';
import { readAnswer } from '../common/question-text.ts';
import { hubCommand, withHub } from './command.ts';
import { matchApproval } from './decide.ts';

export function main(args: string[]): Promise<number> {
  const command = hubCommand('answer', 'Answers what an agent asks. "simplex-hub approvals" lists the questions.', [
    'simplex-hub answer 3f2a9c1e 2',
    'simplex-hub answer 3f2a 1,3 "keep the old name"',
  ])
    .argument('<approval>', 'its id, or the first characters of that')
    .argument('<answer...>', 'one for each question: the numbers or labels of choices, your own words, or "" to skip')
    .option('--json', 'print the answers as they were understood');

  return withHub(command, args, async ({ client }) => {
    const [given = '', ...typed] = command.args;
    const { id, questions } = matchApproval(await client.approval.list.query({ settled: true }), given) ?? {};
    if (!id) throw new Error(`nothing waits under ${JSON.stringify(given)}`);
    if (!questions) throw new Error('that is a call, not a question: approve or deny it');
    if (typed.length !== questions.length) {
      throw new Error(`give one answer for each question, each in quotes: ${questions.length}, not ${typed.length}`);
    }
    const answers = questions.map((question, index) => readAnswer(question, typed[index] ?? ''));
    await client.approval.decide.mutate({ id, decision: 'approved', answers });
    if (command.opts().json) await printJson({ id, answers });
    else await printLines([inert(`answered ${shortId(id)}: ${answers.map(answerText).join(' | ')}`)]);
    return 0;
  });
}
