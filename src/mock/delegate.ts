import { asArray, asObject, parseJson } from '../../protocol/json.ts';
import { readText } from '../../protocol/read-events.ts';
import { proposeCommand } from './command.ts';
import type { MockReply, MockTurn, ToolUse } from './turn.ts';

const CHILDREN = 2;
const MAX_POLL_DELAY_MS = 10_000;

/** Children run their parent's configuration, so only the task's wording tells them that they are children. */
const TASK = /^Subtask (\d+): (.*)/;
const COMMAND_TASK = 'run one command and report its output.';

type Progress = { state: 'starting' | 'connected' | 'working' } | { state: 'done'; answer: string };

function lastAnswer(report: ToolUse): string {
  const { turns } = asObject(parseJson(report.blocks.conversation ?? ''));
  const { steps } = asObject(asArray(turns).at(-1));
  return readText(asObject(asArray(steps).at(-1)).content);
}

function progress(uses: ToolUse[]): Progress {
  const last = uses.at(-1);
  if (!last) return { state: 'starting' };
  if (last.failed) return { state: 'done', answer: last.text };
  if (last.name === 'subagent_send') return { state: 'working' };
  const { lifecycle = '', error, connected } = last.fields;
  if (!['preparing', 'starting', 'ready'].includes(lifecycle)) {
    return { state: 'done', answer: `it stopped early (${error ?? lifecycle}).` };
  }
  if (!uses.some((use) => use.name === 'subagent_send')) {
    return { state: connected === 'true' && lifecycle === 'ready' ? 'connected' : 'starting' };
  }
  const request = asObject(asArray(parseJson(last.blocks.requests ?? '')).at(-1));
  if (request.state === 'rejected') return { state: 'done', answer: `it refused the task (${request.detail}).` };
  if (request.state !== 'finished') return { state: 'working' };
  if (request.status !== 'completed') return { state: 'done', answer: `its run ended as ${request.status}.` };
  const answer = lastAnswer(last);
  return answer ? { state: 'done', answer } : { state: 'working' };
}

/** Forks two children, gives each a task and reports their answers. A prompt that says "command" makes them run one. */
export function delegate(turn: MockTurn, command: string): MockReply {
  const task = TASK.exec(turn.prompt);
  if (task) return task[2] === COMMAND_TASK ? proposeCommand(turn, command) : { text: `Subtask ${task[1]} is done.` };

  const forks = turn.uses.filter((use) => use.name === 'subagent_fork');
  if (forks.length === 0) {
    const calls = Array.from({ length: CHILDREN }, () => ({ name: 'subagent_fork', arguments: {} }));
    return { text: 'I will split this between two subagents.', calls };
  }
  const refused = forks.find((fork) => fork.failed);
  if (refused) return { text: `I could not fork a subagent. ${refused.text}` };

  const wording = /\bcommand\b/i.test(turn.prompt) ? COMMAND_TASK : 'report back when you are done.';
  const calls: NonNullable<MockReply['calls']> = [];
  const answers: string[] = [];
  for (const [index, fork] of forks.entries()) {
    const { subagent_id } = fork.fields;
    const child = progress(turn.uses.filter((use) => use.arguments.subagent_id === subagent_id));
    if (child.state === 'done') answers.push(`**Subagent ${index + 1}:** ${child.answer}`);
    else if (child.state === 'connected') {
      const content = [{ type: 'text', modality: 'text', raw: `Subtask ${index + 1}: ${wording}` }];
      calls.push({ name: 'subagent_send', arguments: { subagent_id, operation: 'message', content } });
    } else calls.push({ name: 'subagent_receive', arguments: { subagent_id } });
  }
  if (calls.length === 0) return { text: `Both subagents have reported.\n\n${answers.join('\n\n')}` };
  if (turn.canWait) {
    // A task that is due goes out first, since a wait beside it would hold it up.
    const sends = calls.filter(({ name }) => name === 'subagent_send');
    const waits = calls.map((call) => ({
      ...call,
      arguments: { ...call.arguments, wait_milliseconds: MAX_POLL_DELAY_MS },
    }));
    return { text: '', calls: sends.length > 0 ? sends : waits };
  }
  // Polls slow down, so that a child waiting for a person does not use up its parent's exchanges.
  const polls = turn.uses.filter((use) => use.name === 'subagent_receive').length;
  return { text: '', calls, delayMs: Math.min(150 * 1.2 ** polls, MAX_POLL_DELAY_MS) };
}
