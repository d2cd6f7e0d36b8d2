import { createSignal, type JSX, Show } from 'solid-js';
import type { SessionSpec } from '../../../protocol/session.ts';
import { useHub } from '../../hub/context.tsx';
import { createQuery } from '../../hub/query.ts';
import { readStored, writeStored } from '../../hub/stored.ts';
import { SelectField, TextField } from '../../ui/Field.tsx';
import type { AgentForm } from '../agent-form.ts';

const CUSTOM = 'Custom command';

type Choice = { name: string; line: string };

/** An agent that speaks the Agent Client Protocol: one that the hub found, or any command. */
export function createOtherAgentForm(): AgentForm {
  const { client } = useHub();
  const found = createQuery(() => client.agent.list.query());
  const [choice, setChoice] = createSignal<Choice>({ name: '', line: '', ...readStored<Choice>('last-agent') });

  const names = (): string[] => [...(found.value() ?? []).map(({ name }) => name), CUSTOM];
  const name = (): string => names().find((each) => each === choice().name) ?? names()[0] ?? CUSTOM;
  const commandOf = (agent: string): string[] | undefined =>
    found.value()?.find((each) => each.name === agent)?.command;

  const Fields = (): JSX.Element => (
    <>
      <SelectField
        label="Program"
        hint={
          found.value()?.length === 0
            ? 'None of opencode, gemini, claude-agent-acp and codex-acp is on the hub’s PATH.'
            : undefined
        }
        options={names()}
        describe={(agent) => [agent, commandOf(agent)?.join(' ')].filter(Boolean).join(': ')}
        value={name()}
        onValue={(value) => setChoice({ ...choice(), name: value })}
      />
      <Show when={name() === CUSTOM}>
        <TextField
          label="Command"
          required
          placeholder="my-agent --acp"
          hint="It must speak the Agent Client Protocol on stdin and stdout."
          value={choice().line}
          onValue={(line) => setChoice({ ...choice(), line })}
        />
      </Show>
      <p class="muted small">
        The agent uses its own login and settings. The hub can hold back only the calls that the agent asks about.
      </p>
    </>
  );

  return {
    Fields,
    blocked: () => !found.value() && (found.error() ?? 'Looking for agents'),
    async prepare(): Promise<SessionSpec> {
      const { line } = choice();
      const command = commandOf(name()) ?? (await client.agent.splitCommand.query({ line }));
      writeStored('last-agent', { name: name(), line });
      return { acp: { command } };
    },
  };
}
