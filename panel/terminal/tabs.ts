import { type Accessor, createEffect, createSignal, on, onCleanup } from 'solid-js';
import { createStore, reconcile } from 'solid-js/store';
import type { Terminal } from '../../protocol/terminal.ts';
import { errorMessage } from '../../protocol/text.ts';
import { usePanel } from '../context/panel.ts';
import { createSubscription } from '../hub/subscription.ts';
import type { Wanted } from './dialogs.tsx';
import { leaveTerminals, rememberTerminal } from './route.ts';
import type { Screen } from './screen.ts';

export type Tabs = {
  /** The terminals whose window exists or is on its way. */
  all: Accessor<Terminal[]>;
  /** Stays put when its terminal ends, so that keys meant for one never reach another. */
  chosenId: Accessor<string | undefined>;
  chosen: Accessor<Terminal | undefined>;
  /** The chosen terminal is no longer listed. */
  isGone: Accessor<boolean>;
  /** Why the terminals could not be listed, or the first one not be created. */
  problem: Accessor<string | undefined>;
  choose: (id: string) => void;
  create: (wanted: Wanted) => Promise<void>;
  createFirst: () => void;
  close: (terminal: Terminal) => Promise<void>;
};

/** A session's terminals and which one is shown. With none to show, it creates the first. */
export function createTabs(sessionId: string, { xterm, ready }: Screen): Tabs {
  const { hub, route } = usePanel();
  const [listed, setListed] = createStore<Terminal[]>([]);
  const [loaded, setLoaded] = createSignal(false);
  const [chosenId, setChosenId] = createSignal<string>();
  const [createProblem, setProblem] = createSignal<string>();
  const all = (): Terminal[] => listed.filter(({ state }) => state !== 'missing');
  const chosen = (): Terminal | undefined => all().find(({ id }) => id === chosenId());
  let isShown = true;

  const listProblem = createSubscription(hub.client.terminal.onChange, { sessionId }, (terminals) => {
    setListed(reconcile(terminals));
    setLoaded(true);
  });
  onCleanup(() => {
    isShown = false;
  });

  function choose(id: string): void {
    if (!isShown) return;
    setChosenId(id);
    rememberTerminal(sessionId, id);
  }

  async function create(wanted: Wanted): Promise<void> {
    const size = { cols: xterm.cols, rows: xterm.rows };
    choose((await hub.client.terminal.create.mutate({ sessionId, ...wanted, ...size })).id);
  }

  function createFirst(): void {
    setProblem(undefined);
    create({}).catch((error: unknown) => setProblem(errorMessage(error)));
  }

  async function close({ id }: Terminal): Promise<void> {
    const wasChosen = id === chosenId();
    await hub.client.terminal.close.mutate({ id });
    if (!wasChosen || !isShown) return;
    const next = all().findLast((each) => each.id !== id);
    if (next) choose(next.id);
    else leaveTerminals(sessionId);
  }

  createEffect(
    on([route, loaded, ready], ([{ page, path }, isLoaded, isReady]) => {
      if (page !== 'terminal' || path[0] !== sessionId || !isLoaded || !isReady) return;
      const id = path[1] ?? all()[0]?.id;
      if (id) choose(id);
      else createFirst();
    }),
  );

  const isGone = (): boolean => chosenId() !== undefined && !chosen();
  const problem = (): string | undefined => listProblem() ?? createProblem();
  return { all, chosenId, chosen, isGone, problem, choose, create, createFirst, close };
}
