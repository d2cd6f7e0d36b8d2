import { createSignal, type JSX, Show } from 'solid-js';
import type { AgentState } from '../../../protocol/agents.ts';
import type { SessionSpec } from '../../../protocol/session.ts';
import { useHub } from '../../hub/context.tsx';
import { onlyForAdmin } from '../../hub/May.tsx';
import { createQuery } from '../../hub/query.ts';
import { readStored, writeStored } from '../../hub/stored.ts';
import { CheckField } from '../../ui/CheckField.tsx';
import { SelectField, TextField } from '../../ui/Field.tsx';
import type { AgentForm } from '../agent-form.ts';
import { AgentReadiness } from './AgentReadiness.tsx';

const CUSTOM = 'Custom command';
/** In the order in which they are preselected. */
const STATE_WORDS: Record<AgentState['state'], string> = {
  ready: 'ready',
  'not-signed-in': 'not signed in',
  'not-installed': 'not installed',
};

type Choice = { name: string; line: string };

/** An agent that speaks the Agent Client Protocol: one that the hub knows, or any command. */
export function createOtherAgentForm(): AgentForm {
  const { client } = useHub();
  const states = createQuery(() => client.agent.states.query());
  const [choice, setChoice] = createSignal<Choice>({ name: '', line: '', ...readStored<Choice>('last-agent') });
  const refusal = onlyForAdmin();
  const [plans, setPlans] = createSignal(false);
  const [typed, setTyped] = createSignal<Record<string, string>>({});

  const agents = (): AgentState[] => states.value() ?? [];
  const names = (): string[] => [...agents().map(({ name }) => name), CUSTOM];
  const readiest = (): AgentState | undefined =>
    Object.keys(STATE_WORDS).flatMap((wanted) => agents().filter(({ state }) => state === wanted))[0];
  const name = (): string => names().find((each) => each === choice().name) ?? readiest()?.name ?? CUSTOM;
  const agent = (): AgentState | undefined => agents().find((each) => each.name === name());
  const keyName = (): string | undefined => (agent()?.state === 'not-signed-in' ? agent()?.keyNames[0] : undefined);
  const key = (): string => typed()[keyName() ?? '']?.trim() ?? '';

  function describe(option: string): string {
    const state = agents().find((each) => each.name === option)?.state;
    return state ? `${option}: ${STATE_WORDS[state]}` : option;
  }

  const Fields = (): JSX.Element => (
    <>
      <SelectField
        label="Program"
        hint={agent() && 'It keeps its own login, instructions and settings. Its calls come to the hub.'}
        options={names()}
        describe={describe}
        value={name()}
        onValue={(value) => setChoice({ ...choice(), name: value })}
      />
      <Show when={agent()}>{(known) => <AgentReadiness agent={known()} onCheck={states.reload} />}</Show>
      <Show when={keyName()}>
        {(variable) => (
          <TextField
            label="Or an API key"
            type="password"
            autocomplete="off"
            hint={`The hub stores it as ${variable()}.`}
            value={typed()[variable()] ?? ''}
            onValue={(value) => setTyped({ ...typed(), [variable()]: value })}
          />
        )}
      </Show>
      <Show when={agent() && !refusal}>
        <CheckField
          checked={plans()}
          onChecked={setPlans}
          hint="It changes no file until you accept its plan, or switch its mode."
        >
          Start in plan mode
        </CheckField>
      </Show>
      <Show when={name() === CUSTOM}>
        <TextField
          label="Command"
          required
          placeholder="my-agent --acp"
          hint="It must speak the Agent Client Protocol. Of an agent that it does not know, the hub can hold back only the calls that the agent asks about."
          value={choice().line}
          onValue={(line) => setChoice({ ...choice(), line })}
        />
      </Show>
    </>
  );

  return {
    Fields,
    label: () => (name() === CUSTOM && choice().line.trim()) || name(),
    lacks: () => (agent() ? agent()?.state !== 'ready' && !key() : states.value() !== undefined && !choice().line),
    keys: () => (key() ? { [keyName() ?? '']: key() } : {}),
    blocked: () => !states.value() && (states.error() ?? 'Looking for agents'),
    async prepare(): Promise<SessionSpec> {
      const { line } = choice();
      const command = agent()?.command ?? (await client.agent.splitCommand.query({ line }));
      writeStored('last-agent', { name: name(), line });
      return { acp: { command, ...(agent() && plans() && { plan: true }) } };
    },
  };
}
