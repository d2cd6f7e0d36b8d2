import { fenced } from '../../protocol/markdown.ts';
import type { MockReply, MockTurn } from './turn.ts';

/** Plain enough for an allow rule to cover, so that rules can be tried offline. */
const DEFAULT_COMMAND = 'echo "Hello from simplex-hub" && uname -s';
const MAX_POLLS = 10;

/** Proposes one command, waits for it, and reports what really came back. */
export function proposeCommand({ uses }: MockTurn, command: string): MockReply {
  const last = uses.at(-1);
  if (!last) {
    return {
      reasoning: 'One harmless command shows the whole loop: proposal, approval, output, answer.',
      text: 'I will run one command and report what it prints.',
      calls: [{ name: 'run_command', arguments: { command: command || DEFAULT_COMMAND } }],
    };
  }
  if (last.failed) {
    const verdict = /denied/i.test(last.text) ? 'The call was denied, so nothing ran.' : 'The call failed.';
    return { text: `${verdict}\n\n${fenced(last.text, '')}` };
  }
  const session_id = uses[0]?.fields.session_id;
  if (last.name === 'poll_process' || last.fields.state === 'running') {
    if (uses.length > MAX_POLLS) return { text: 'The command is still running.' };
    const call =
      Number(last.fields.finished_count) > 0
        ? { name: 'read_process', arguments: { session_id, full: true, release: true } }
        : { name: 'poll_process', arguments: { session_ids: [session_id], include_output: false } };
    return { text: '', calls: [call] };
  }
  const output = `${last.blocks.stdout ?? ''}${last.blocks.stderr ?? ''}`;
  const printed = output.trim() ? `printed:\n\n${fenced(output, '')}` : 'printed nothing.';
  return { text: `The command exited with code ${last.fields.exit_code} and ${printed}` };
}
