import { type Accessor, type Component, createContext, createSignal, onCleanup, useContext } from 'solid-js';
import type { HubMirror } from '../hub/context.tsx';
import type { ListChoice } from '../ui/Choices.tsx';
import type { ModalProps } from '../ui/Modal.tsx';
import { reportLooking } from './looking.ts';
import { createNotifications, type Notifications } from './notifications.ts';
import { createReasons, type Reasons } from './reasons.ts';
import { createRoute, type Route } from './route.ts';
import type { Theme } from './theme.ts';
import { createUnread, type Unread } from './unread.ts';

/** What the panel knows that the hub does not: where the reader is, and what is open. */
export type Panel = {
  hub: HubMirror;
  route: Accessor<Route>;
  phone: Accessor<boolean>;
  /** Whether the side pane takes the conversation's place. */
  narrow: Accessor<boolean>;
  theme: Theme;
  unread: Unread;
  notifications: Notifications;
  reasons: Reasons;
  signOut: () => void;
  /** At most one dialog is open; showing another replaces it. */
  dialog: Accessor<Component<ModalProps> | undefined>;
  showDialog: (dialog: Component<ModalProps> | undefined) => void;
  /** The inspector's tab, or null while it is closed. */
  inspectorTab: Accessor<string | null>;
  inspect: (tab: string | null) => void;
  /** Whether the Changes pane is open. It and the inspector share one place. */
  reviewing: Accessor<boolean>;
  review: (isOpen: boolean) => void;
  /** Adds to the command palette for as long as the calling component lives. */
  offer: (choices: Accessor<ListChoice[]>) => void;
  offered: Accessor<ListChoice[]>;
};

/** The width under which the stylesheets switch to one column. */
const PHONE = '(max-width: 760px)';
const NARROW = '(max-width: 1080px)';

function createMedia(query: string): Accessor<boolean> {
  const media = matchMedia(query);
  const [matches, setMatches] = createSignal(media.matches);
  media.onchange = () => setMatches(media.matches);
  onCleanup(() => {
    media.onchange = null;
  });
  return matches;
}

export function createPanel(given: Pick<Panel, 'hub' | 'theme' | 'signOut'>): Panel {
  const [dialog, setDialog] = createSignal<Component<ModalProps>>();
  const [side, setSide] = createSignal<'changes' | { tab: string } | null>(null);
  const [offers, setOffers] = createSignal<Accessor<ListChoice[]>[]>([]);
  const route = createRoute();
  reportLooking(given.hub, route);
  return {
    ...given,
    route,
    phone: createMedia(PHONE),
    narrow: createMedia(NARROW),
    unread: createUnread(given.hub),
    notifications: createNotifications(given.hub),
    reasons: createReasons(),
    dialog,
    showDialog: (next) => setDialog(() => next),
    inspectorTab() {
      const open = side();
      return open === 'changes' ? null : (open?.tab ?? null);
    },
    inspect: (tab) => setSide(tab === null ? null : { tab }),
    reviewing: () => side() === 'changes',
    review: (isOpen) => setSide(isOpen ? 'changes' : null),
    offer(choices) {
      setOffers((all) => [...all, choices]);
      onCleanup(() => setOffers((all) => all.filter((each) => each !== choices)));
    },
    offered: () => offers().flatMap((choices) => choices()),
  };
}

export const PanelContext = createContext<Panel>();

export function usePanel(): Panel {
  const panel = useContext(PanelContext);
  if (!panel) throw new Error('usePanel needs a PanelContext provider above it');
  return panel;
}
