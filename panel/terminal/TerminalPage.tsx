import CircleAlert from 'lucide-solid/icons/circle-exclamation-point';
import SquareTerminal from 'lucide-solid/icons/square-terminal';
import { createEffect, createMemo, createSignal, type JSX, Match, on, onCleanup, Show, Switch } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { usePanel } from '../context/panel.ts';
import { sessionHref } from '../context/route.ts';
import { holdAutofocus } from '../ui/autofocus.ts';
import { Button } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { Spinner } from '../ui/Spinner.tsx';
import { attempt } from '../ui/Toasts.tsx';
import { type Connection, connectTerminal, type LinkState } from './connection.ts';
import { createCtrlKey } from './ctrl-key.ts';
import { ExitNotice } from './ExitNotice.tsx';
import { bindKeys } from './keys.ts';
import { createPreferences } from './preferences.ts';
import { leaveTerminals } from './route.ts';
import { createScreen } from './screen.ts';
import { Toolbar } from './Toolbar.tsx';
import { TouchKeys } from './TouchKeys.tsx';
import { createTabs } from './tabs.ts';
import './terminal.css';

const openMenu = (): Element | null => document.querySelector('[role=menu]');

/** `#/terminal/<session>/<terminal>`. The page of a session that does not exist explains that. */
export default function TerminalPage(): JSX.Element {
  const { hub, route } = usePanel();
  const id = (): string => route().path[0] ?? '';
  createEffect(() => route().page === 'terminal' && !hub.session(id()) && location.replace(sessionHref(id())));
  return (
    <Show when={hub.session(id())} keyed>
      {(session) => <TerminalView session={session} />}
    </Show>
  );
}

function TerminalView(props: { session: Session }): JSX.Element {
  const { hub, dialog } = usePanel();
  const sessionId = props.session.id;
  const preferences = createPreferences();
  const element = document.createElement('div');
  const screen = createScreen(element, preferences);
  const { xterm } = screen;
  const tabs = createTabs(sessionId, screen);
  const [link, setLink] = createSignal<LinkState>({ name: 'connecting' });
  const leave = (): void => leaveTerminals(sessionId);
  const ctrl = createCtrlKey();
  let connection: Connection | undefined;
  onCleanup(holdAutofocus);

  const shownId = createMemo(() => (tabs.chosen()?.state === 'open' ? tabs.chosenId() : undefined));
  createEffect(
    on(shownId, (terminalId) => {
      const handlers = { onState: setLink, translate: ctrl.apply, onEscapeUnused: leave };
      connection = terminalId ? connectTerminal(xterm, { terminalId, token: hub.token, ...handlers }) : undefined;
      if (connection) onCleanup(connection.disconnect);
      else setLink({ name: 'connecting' });
    }),
  );

  /** Waits until a menu or dialog that is closing has given the focus back. One that opens meanwhile keeps it. */
  function focusTerminal(): void {
    const closing = openMenu();
    requestAnimationFrame(() => {
      if (!dialog() && [null, closing].includes(openMenu())) xterm.focus();
    });
  }
  createEffect(on([shownId, dialog, preferences.font, preferences.screenReader], focusTerminal));
  bindKeys(xterm, {
    programGetsEscape: preferences.programGetsEscape,
    offerEscape: () => connection?.offerEscape() || leave(),
    leave,
    focusToolbar: () => document.getElementById('terminal-back')?.focus(),
  });

  const hasEnded = (): boolean => tabs.isGone() || link().name === 'ended';
  const problem = (): string | undefined => (tabs.chosenId() ? undefined : tabs.problem());
  function interruption(): string | false {
    const state = link();
    return state.name === 'reconnecting' && !hub.offline() && `Reconnecting${state.reason && `: ${state.reason}`}`;
  }

  return (
    <div class="terminal-page">
      <Toolbar session={props.session} tabs={tabs} preferences={preferences} focusTerminal={focusTerminal} />
      <section class="terminal-stage" aria-label="Terminal" data-link={link().name}>
        <div class="terminal-screen" inert={hasEnded() || problem() !== undefined}>
          {element}
        </div>
        <div role="status">
          <Switch>
            <Match when={problem()}>
              <div class="terminal-cover">
                <Empty
                  icon={<CircleAlert />}
                  title="No terminal"
                  actions={<Button onClick={tabs.createFirst}>Try again</Button>}
                >
                  {problem()}
                </Empty>
              </div>
            </Match>
            <Match when={hasEnded()}>
              <div class="terminal-cover">
                <Empty
                  icon={<SquareTerminal />}
                  title="This terminal has ended"
                  actions={
                    <>
                      <Button onClick={leave}>Leave</Button>
                      <Button
                        variant="primary"
                        blocked={hub.offline()}
                        onClick={() => attempt('create a terminal', tabs.create({}))}
                      >
                        New shell
                      </Button>
                    </>
                  }
                >
                  Its program exited, or its window was closed.
                </Empty>
              </div>
            </Match>
            <Match when={interruption()}>
              <div class="terminal-notice">
                <NoticeBox tone="working">{interruption()}</NoticeBox>
              </div>
            </Match>
            <Match when={link().name === 'connecting'}>
              <div class="terminal-cover" data-late>
                <Empty icon={<Spinner />} title="Opening the terminal" />
              </div>
            </Match>
          </Switch>
        </div>
      </section>
      <ExitNotice tabs={tabs} />
      <TouchKeys xterm={xterm} ctrl={ctrl} />
    </div>
  );
}
