import { createInterface } from 'node:readline/promises';
import type { Readable } from 'node:stream';
import type { Approval } from '../../../protocol/approvals.ts';
import {
  answerText,
  flawOfAnswers,
  MAX_ANSWER_LENGTH,
  type OpenQuestion,
  type UserAnswer,
} from '../../../protocol/questions.ts';
import type { ApprovalAnswer } from '../../../router/client/approver.ts';
import { isAskedByHub } from '../../../router/client/project-commands.ts';
import { approvalText, offersAuto } from '../common/approval-text.ts';
import { inert } from '../common/entry-text.ts';
import { questionText, readAnswer } from '../common/question-text.ts';

const AUTO_OFFER = 'Answer "a" for Auto mode, which runs this and such calls confined, without asking.\n';

/** Asks a person, one call at a time. The end of their input denies everything after it. */
export class Questions {
  #ended = false;
  #answer: ((line: string) => void) | undefined;

  constructor(input: Readable) {
    // A line typed before its question is dropped: it cannot be an answer to something not yet shown.
    createInterface({ input, terminal: false })
      .on('line', (line) => this.#answer?.(line))
      .on('close', () => {
        this.#ended = true;
        this.#answer?.('');
      });
  }

  async ask(approval: Approval, signal: AbortSignal): Promise<ApprovalAnswer | 'auto'> {
    const agent = approval.family.length > 0 ? `Subagent ${approval.sessionId}` : 'The agent';
    if (approval.questions) return this.#interview(agent, approval.questions, signal);
    const who = isAskedByHub(approval) ? 'The project' : agent;
    const offer = offersAuto(approval) ? AUTO_OFFER : '';
    const line = await this.#read(`\n${who} wants to call ${approvalText(approval)}\n${offer}Allow? [y/N] `);
    if (offer && /^a(uto)?$/i.test(line.trim())) return 'auto';
    return /^y(es)?$/i.test(line.trim()) ? 'approved' : 'denied';
  }

  async #interview(who: string, questions: OpenQuestion[], signal: AbortSignal): Promise<ApprovalAnswer> {
    const answers: UserAnswer[] = [];
    for (const question of questions) {
      process.stderr.write(`\n${who} asks: ${questionText(question)}\n`);
      answers.push(await this.#readAnswer(question, signal));
      if (signal.aborted) return undefined;
    }
    return answers.some((answer) => answerText(answer)) ? { decision: 'approved', answers } : 'denied';
  }

  async #readAnswer(question: OpenQuestion, signal: AbortSignal): Promise<UserAnswer> {
    for (;;) {
      const answer = readAnswer(question, await this.#read('Answer (Enter skips): '));
      const isTooLong = answer.text.length > MAX_ANSWER_LENGTH;
      const flaw = isTooLong ? 'question 1 takes a shorter answer' : flawOfAnswers([question], [answer]);
      if (!flaw || !answerText(answer) || signal.aborted) return answer;
      process.stderr.write(`${inert(flaw.replace('question 1', 'It'))}\n`);
    }
  }

  async #read(prompt: string): Promise<string> {
    process.stderr.write(prompt);
    const { promise, resolve } = Promise.withResolvers<string>();
    this.#answer = resolve;
    const line = this.#ended ? '' : await promise;
    this.#answer = undefined;
    return line;
  }
}
