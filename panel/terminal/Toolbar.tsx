import ArrowLeft from 'lucide-solid/icons/arrow-left';
import Cable from 'lucide-solid/icons/cable';
import Play from 'lucide-solid/icons/play';
import Plus from 'lucide-solid/icons/plus';
import SquareTerminal from 'lucide-solid/icons/square-terminal';
import Type from 'lucide-solid/icons/type';
import X from 'lucide-solid/icons/x';
import { type Component, createEffect, For, type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import type { Terminal } from '../../protocol/terminal.ts';
import { usePanel } from '../context/panel.ts';
import { sessionHref } from '../context/route.ts';
import { sessionTitle } from '../hub/session-status.ts';
import { Button, IconButton } from '../ui/Button.tsx';
import { Menu, MenuChoices, MenuItem } from '../ui/Menu.tsx';
import type { ModalProps } from '../ui/Modal.tsx';
import { attempt } from '../ui/Toasts.tsx';
import { AttachDialog, CloseDialog, CommandDialog } from './dialogs.tsx';
import { FONTS } from './fonts.ts';
import type { Preferences } from './preferences.ts';
import { leaveTerminals } from './route.ts';
import type { Tabs } from './tabs.ts';

const FONT_CHOICES = FONTS.map(({ value }) => ({ value, label: value }));
const READER_CHOICES = [
  { value: 'off', label: 'Off' },
  { value: 'on', label: 'On', detail: 'Slower with much output' },
] as const;

/** Most mice have no sideways wheel. */
function scrollSideways({ currentTarget, deltaY }: WheelEvent & { currentTarget: Element }): void {
  currentTarget.scrollLeft += deltaY;
}

export type ToolbarProps = { session: Session; tabs: Tabs; preferences: Preferences; focusTerminal: () => void };

export function Toolbar(props: ToolbarProps): JSX.Element {
  const { hub, showDialog } = usePanel();
  const { tabs, preferences, focusTerminal } = props;

  function Tab({ terminal }: { terminal: Terminal }): JSX.Element {
    let element: HTMLLIElement | undefined;
    const isChosen = (): boolean => terminal.id === tabs.chosenId();
    const confirm: Component<ModalProps> = ({ onClose }) => (
      <CloseDialog terminal={terminal} onConfirm={() => tabs.close(terminal)} onClose={onClose} />
    );
    createEffect(() => isChosen() && element?.scrollIntoView({ block: 'nearest', inline: 'nearest' }));
    function close(): void {
      if (terminal.exitCode !== null) void attempt('close the terminal', tabs.close(terminal));
      else showDialog(confirm);
    }
    function choose(): void {
      tabs.choose(terminal.id);
      focusTerminal();
    }
    return (
      <li ref={element} class="terminal-tab" data-selected={isChosen() || undefined}>
        <button
          type="button"
          class="truncate"
          title={terminal.name}
          aria-current={isChosen() || undefined}
          onClick={choose}
        >
          {terminal.name}
        </button>
        <IconButton label={`Close ${terminal.name}`} blocked={hub.offline()} onClick={close}>
          <X />
        </IconButton>
      </li>
    );
  }

  function showAttach(): void {
    const command = tabs.chosen()?.attachCommand ?? '';
    showDialog(({ onClose }) => <AttachDialog command={command} onClose={onClose} />);
  }

  function toggleEscape(): void {
    preferences.setProgramGetsEscape(!preferences.programGetsEscape());
    focusTerminal();
  }

  return (
    <header class="terminal-bar row">
      <IconButton id="terminal-back" label="Leave terminals" onClick={() => leaveTerminals(props.session.id)}>
        <ArrowLeft />
      </IconButton>
      <h1 class="truncate">{sessionTitle(props.session)}</h1>
      <nav class="terminal-tabs row grow" aria-label="Terminals">
        <ul class="row" on:wheel={{ handleEvent: scrollSideways, passive: true }}>
          <For each={tabs.all()}>{(terminal) => <Tab terminal={terminal} />}</For>
        </ul>
        <Menu
          face={<Plus />}
          button={{ 'aria-label': 'New terminal', tip: 'New terminal', 'data-icon': true, blocked: hub.offline() }}
        >
          <MenuItem icon={SquareTerminal} onSelect={() => attempt('create a terminal', tabs.create({}))}>
            Shell
          </MenuItem>
          <MenuItem
            icon={Play}
            onSelect={() => showDialog(({ onClose }) => <CommandDialog onCreate={tabs.create} onClose={onClose} />)}
          >
            Command…
          </MenuItem>
        </Menu>
      </nav>
      <Show when={hub.approvals[0]}>
        {(oldest) => (
          <a
            class="badge"
            data-tone="attention"
            aria-label={`${hub.approvals.length} to approve`}
            href={sessionHref(oldest().sessionId)}
          >
            <span>
              {hub.approvals.length}
              <span class="terminal-wide"> to approve</span>
            </span>
          </a>
        )}
      </Show>
      <Button
        variant="ghost"
        size="sm"
        class="terminal-escape"
        aria-pressed={preferences.programGetsEscape()}
        tip={
          preferences.programGetsEscape()
            ? 'Esc never closes this view. Shift+Esc leaves the terminal.'
            : 'At a shell prompt, Esc closes this view. Turn this on for a shell with vi keys.'
        }
        onClick={toggleEscape}
      >
        Esc to shell
      </Button>
      <IconButton
        label="Attach from a shell"
        blocked={!tabs.chosen()?.attachCommand && 'No terminal is open'}
        onClick={showAttach}
      >
        <Cable />
      </IconButton>
      <Menu face={<Type />} button={{ 'aria-label': 'Font', tip: 'Font', 'data-icon': true }}>
        <MenuChoices label="Font" choices={FONT_CHOICES} value={preferences.font()} onChange={preferences.setFont} />
        <hr />
        <MenuChoices
          label="Text for screen readers"
          choices={READER_CHOICES}
          value={preferences.screenReader() ? 'on' : 'off'}
          onChange={(value) => preferences.setScreenReader(value === 'on')}
        />
      </Menu>
    </header>
  );
}
