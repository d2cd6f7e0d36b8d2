import Box from 'lucide-solid/icons/box';
import ChevronDown from 'lucide-solid/icons/chevron-down';
import Shield from 'lucide-solid/icons/shield';
import ShieldAlert from 'lucide-solid/icons/shield-exclamation-point';
import ShieldX from 'lucide-solid/icons/shield-x';
import SlidersHorizontal from 'lucide-solid/icons/sliders-horizontal';
import { type Component, For, type JSX, onMount, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import type { ConfirmMode } from '../../protocol/content.ts';
import type { Session } from '../../protocol/session.ts';
import { useHub } from '../hub/context.tsx';
import { onlyForAdmin } from '../hub/May.tsx';
import { modeChoices } from '../modes/mode-choices.ts';
import { Menu, MenuChoices, MenuItem } from '../ui/Menu.tsx';
import type { Tone } from '../ui/NoticeBox.tsx';
import { attempt } from '../ui/Toasts.tsx';
import type { OfferedModels } from './model-options.ts';

const FACES: Record<ConfirmMode, { label: string; icon: Component; tone?: Tone }> = {
  ask: { label: 'Ask', icon: Shield },
  auto: { label: 'Auto', icon: Box },
  approve: { label: 'Approve', icon: ShieldAlert, tone: 'failed' },
  deny: { label: 'Deny', icon: ShieldX, tone: 'attention' },
};

export function ConfirmSelector(props: { session: Session; blocked: string | false }): JSX.Element {
  const hub = useHub();
  const refusal = onlyForAdmin();
  const mode = (): ConfirmMode => props.session.confirmMode;
  return (
    <Menu
      placement="top-start"
      button={{
        class: 'confirm-selector',
        'aria-label': `Confirm: ${mode()}`,
        'data-tone': FACES[mode()].tone,
        blocked: refusal || props.blocked || hub.offline(),
      }}
      face={
        <>
          <Dynamic component={FACES[mode()].icon} />
          {FACES[mode()].label}
        </>
      }
    >
      <MenuChoices
        label="Calls that need confirmation"
        choices={modeChoices(hub, props.session)}
        value={mode()}
        onChange={(next) =>
          attempt('change the mode', hub.client.session.setConfirmMode.mutate({ id: props.session.id, mode: next }))
        }
      />
      <Show when={props.session.parent}>
        <p class="menu-label">Its parent’s mode limits these choices.</p>
      </Show>
    </Menu>
  );
}

function sentenceCase(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');
}

/** It changes what the agent may do, so it has a button of its own, which always shows it. */
const AGENT_MODE = 'agent_mode';

function Offered(props: { model: OfferedModels; takes: (name: string) => boolean }): JSX.Element {
  const { model } = props;
  const groups = (): ReturnType<OfferedModels['groups']> => model.groups().filter(({ name }) => props.takes(name));
  onMount(model.ask);
  return (
    <>
      <For each={groups()}>
        {(group) => (
          <MenuChoices
            label={sentenceCase(group.name)}
            choices={group.options.map((value) => ({ value, label: value }))}
            value={model.selected(group.name)}
            onChange={(value) => model.select(group.name, value)}
          />
        )}
      </For>
      <p class="menu-label">{groups().length > 0 ? 'Applies from the next run.' : model.absence()}</p>
    </>
  );
}

export function AgentModeSelector(props: { model: OfferedModels; blocked: string | false }): JSX.Element {
  const hub = useHub();
  const refusal = onlyForAdmin();
  const current = (): string | undefined => props.model.selected(AGENT_MODE);
  return (
    <Show
      when={current() || props.model.mayHaveModes() || props.model.groups().some(({ name }) => name === AGENT_MODE)}
    >
      <Menu
        placement="top-start"
        button={{
          class: 'agent-mode-selector',
          'aria-label': `Agent mode: ${current() ?? 'not chosen'}`,
          blocked: refusal || props.blocked || hub.offline(),
        }}
        face={
          <>
            <span class="truncate">{current() ?? 'Agent mode'}</span>
            <ChevronDown />
          </>
        }
      >
        <Offered model={props.model} takes={(name) => name === AGENT_MODE} />
      </Menu>
    </Show>
  );
}

export function ModelSelector(props: {
  model: OfferedModels;
  blocked: string | false;
  onChangeSpec?: () => void;
}): JSX.Element {
  const hub = useHub();
  const refusal = onlyForAdmin();
  const current = (): string | undefined => props.model.selected('model');
  return (
    <Menu
      placement="top-start"
      button={{
        class: 'model-selector',
        'aria-label': current() ? `Model: ${current()}` : 'Model',
        blocked: refusal || props.blocked || hub.offline(),
      }}
      face={
        <>
          <span class="truncate">{current() ?? 'Model'}</span>
          <ChevronDown />
        </>
      }
    >
      <Offered model={props.model} takes={(name) => name !== AGENT_MODE} />
      <Show when={props.onChangeSpec}>
        <MenuItem icon={SlidersHorizontal} onSelect={() => props.onChangeSpec?.()}>
          Change model or workspace…
        </MenuItem>
      </Show>
    </Menu>
  );
}
