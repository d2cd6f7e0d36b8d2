import type { MockScenario } from '../../protocol/mock-models.ts';
import { clipBytes } from '../../protocol/text.ts';
import { proposeCommand } from './command.ts';
import { delegate } from './delegate.ts';
import { editFiles } from './edit.ts';
import type { MockReply, MockTurn } from './turn.ts';

export type ScenarioOptions = { slowMs: number; toolCommand: string };

const SUMMARY = 'Summary: the user tried the offline mock model, and no work is pending.';
const PLAN_STEPS = ['Read the request', 'Write a plan', 'Report back'];

function planWith(done: number): NonNullable<MockReply['calls']> {
  const markdown = PLAN_STEPS.map((step, index) => `- [${index < done ? 'x' : ' '}] ${step}`).join('\n');
  return [{ name: 'plan', arguments: { operation: 'replace', markdown: `# Plan\n\n${markdown}\n` } }];
}

function plan({ uses }: MockTurn): MockReply {
  const last = uses.at(-1);
  if (!last) return { text: 'I will write a plan first.', calls: planWith(1) };
  if (last.failed) return { text: `I could not keep a plan. ${last.text}` };
  if (uses.length === 1) return { text: '', calls: planWith(2) };
  if (uses.length === 2) return { text: '', calls: [{ name: 'plan', arguments: { operation: 'read' } }] };
  return { text: `The plan is saved as revision ${last.fields.revision}:\n\n${last.blocks.plan}` };
}

function needing(tool: string, turn: MockTurn, reply: () => MockReply): MockReply {
  if (turn.tools.includes(tool)) return reply();
  return { text: `This scenario needs the \`${tool}\` tool, which this worker does not offer.` };
}

export function act(scenario: Exclude<MockScenario, 'error'>, turn: MockTurn, options: ScenarioOptions): MockReply {
  const delayMs = scenario === 'slow' ? options.slowMs : 0;
  if (turn.tools.length === 0) return { text: SUMMARY, delayMs };
  // Starting the scenario over on the worker's prompt to resume would compact again, without end.
  if (turn.system.includes(SUMMARY) && /\bsummary\b/i.test(turn.prompt)) {
    return { text: 'I resumed from the summary, and nothing is left to do.', delayMs };
  }
  switch (scenario) {
    case 'auto':
    case 'tool':
      return needing('run_command', turn, () => proposeCommand(turn, options.toolCommand));
    case 'text':
      return { text: 'This is a scripted reply from the offline mock model. No provider was called.' };
    case 'echo':
      return { text: turn.prompt || 'The message holds no text.' };
    case 'slow':
      return { text: `After a wait, here is my reply to: ${clipBytes(turn.prompt, 200)}`, delayMs };
    case 'plan':
      return needing('plan', turn, () => plan(turn));
    case 'edit':
      return needing('write_file', turn, () => editFiles(turn));
    case 'delegate':
      return needing('subagent_fork', turn, () => delegate(turn, options.toolCommand));
  }
}
