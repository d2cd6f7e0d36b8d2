import Bell from 'lucide-solid/icons/bell';
import KeyRound from 'lucide-solid/icons/key-round';
import LayoutList from 'lucide-solid/icons/layout-list';
import LogOut from 'lucide-solid/icons/log-out';
import PanelRight from 'lucide-solid/icons/panel-right';
import Plus from 'lucide-solid/icons/plus';
import Smartphone from 'lucide-solid/icons/smartphone';
import SquarePen from 'lucide-solid/icons/square-pen';
import SunMoon from 'lucide-solid/icons/sun-moon';
import type { Scope } from '../../protocol/scopes.ts';
import type { Session } from '../../protocol/session.ts';
import { isStoppedSubagent } from '../../protocol/subagents.ts';
import type { Panel } from '../context/panel.ts';
import { navigate, sessionHref } from '../context/route.ts';
import { THEMES } from '../context/theme.ts';
import { STATE_LABELS, sessionState, sessionTitle } from '../hub/session-status.ts';
import { actionsFor } from '../sessions/actions.tsx';
import { STATE_LOOKS } from '../sessions/StateIcon.tsx';
import { beginTask } from '../start/focus.ts';
import type { ListChoice } from '../ui/Choices.tsx';
import { KeyDialog, NewSessionDialog } from './dialogs.ts';
import { pagesFor } from './pages.ts';
import type { PaletteEntry } from './palette-ranking.ts';

/** `open` is the session on screen, if any. */
type Source = (panel: Panel, open: Session | undefined) => (ListChoice & PaletteEntry)[];

function lacks({ hub }: Pick<Panel, 'hub'>, scope: Scope): string | false {
  return !hub.can(scope) && 'This token cannot';
}

/** In the order shown. An entry that is `blocked` is left out. */
const SOURCES: Source[] = [
  (panel) => [
    { label: 'New task', icon: SquarePen, blocked: lacks(panel, 'send'), run: beginTask },
    {
      label: 'New session',
      icon: Plus,
      blocked: lacks(panel, 'admin') || panel.hub.offline(),
      run: () => panel.showDialog(NewSessionDialog),
    },
  ],
  (panel) => panel.offered().map((choice) => ({ ...choice, detail: undefined })),
  (panel, open) =>
    open
      ? [
          {
            label: panel.inspectorTab() ? 'Close inspector' : 'Open inspector',
            icon: PanelRight,
            run: () => panel.inspect(panel.inspectorTab() ? null : 'overview'),
          },
          ...actionsFor(panel.hub, open).map(({ label, icon, run, danger, isRisky }) => ({
            label,
            icon,
            isRisky: danger ?? isRisky,
            blocked: panel.hub.offline(),
            run: () => run(panel, open),
          })),
        ]
      : [],
  ({ route }) =>
    route().page === '' ? [] : [{ label: 'Go to Overview', icon: LayoutList, run: () => navigate('#/') }],
  (panel) =>
    pagesFor(panel.hub).flatMap(({ id, link }) =>
      link && id !== panel.route().page
        ? [{ label: `Go to ${link.label}`, icon: link.icon, run: () => navigate(`#/${id}`) }]
        : [],
    ),
  (panel) =>
    panel.hub.sessions
      .filter((session) => !isStoppedSubagent(session))
      .map((session) => ({
        // Titles can repeat, and the id stays findable.
        label: `Open ${sessionTitle(session)} ${session.id}`,
        names: [sessionTitle(session), session.id],
        face: () => `Open ${sessionTitle(session)}`,
        icon: STATE_LOOKS[sessionState(session)].icon,
        detail: session.archived ? 'Archived' : STATE_LABELS[sessionState(session)],
        run: () => navigate(sessionHref(session.id)),
      })),
  ({ theme }) =>
    THEMES.filter(({ value }) => value !== theme.name()).map(({ value }) => ({
      label: `Use the ${value} theme`,
      icon: SunMoon,
      run: () => theme.choose(value),
    })),
  ({ hub }) => [
    { label: 'Notifications', icon: Bell, run: () => navigate('#/notifications') },
    {
      label: 'Phones and tokens',
      icon: Smartphone,
      blocked: lacks({ hub }, 'admin'),
      run: () => navigate('#/access'),
    },
  ],
  ({ hub, showDialog }) => [
    {
      label: 'Set a provider key…',
      icon: KeyRound,
      blocked: hub.offline() || lacks({ hub }, 'admin'),
      run: () => showDialog(KeyDialog),
    },
  ],
  ({ hub, signOut }) => (hub.token ? [{ label: 'Sign out', icon: LogOut, isRisky: true, run: signOut }] : []),
];

/** Only what can be done now: a command that is offered and then refuses is worse than one that is absent. */
export function paletteEntries(panel: Panel): (ListChoice & PaletteEntry)[] {
  const { page, path } = panel.route();
  const open = page === 's' ? panel.hub.session(path[0] ?? '') : undefined;
  return SOURCES.flatMap((source) => source(panel, open)).filter((choice) => !choice.blocked);
}
