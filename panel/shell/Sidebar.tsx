import LayoutList from 'lucide-solid/icons/layout-list';
import Plus from 'lucide-solid/icons/plus';
import Search from 'lucide-solid/icons/search';
import SquarePen from 'lucide-solid/icons/square-pen';
import { For, type JSX, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { usePanel } from '../context/panel.ts';
import { May } from '../hub/May.tsx';
import { SessionList } from '../sessions/SessionList.tsx';
import { beginTask } from '../start/focus.ts';
import { Leftovers } from '../subagents/Leftovers.tsx';
import { IconButton } from '../ui/Button.tsx';
import { shortcutLabel } from '../ui/keys.ts';
import { NewSessionDialog, Palette } from './dialogs.ts';
import logo from './logo.svg';
import { pagesFor } from './pages.ts';
import { SettingsMenu } from './SettingsMenu.tsx';

export function Sidebar(): JSX.Element {
  const panel = usePanel();
  const { hub } = panel;
  return (
    <nav class="sidebar" aria-label="Sessions and pages">
      <div class="sidebar-head row">
        <img src={logo} alt="" width="20" height="20" />
        <Dynamic component={panel.phone() ? 'h1' : 'strong'} class="grow">
          simplex-hub
        </Dynamic>
        <IconButton
          label="Command palette"
          tip={`Command palette (${shortcutLabel('K')})`}
          onClick={() => panel.showDialog(Palette)}
        >
          <Search />
        </IconButton>
        <May scope="send">
          <IconButton label="New task" onClick={beginTask}>
            <SquarePen />
          </IconButton>
        </May>
      </div>
      <div class="sidebar-pages">
        <a class="nav-link row" href="#/" aria-current={panel.route().page === '' ? 'page' : undefined}>
          <LayoutList />
          Overview
        </a>
        <For each={pagesFor(hub)}>
          {({ id, link }) =>
            link && (
              <a class="nav-link row" href={`#/${id}`} aria-current={panel.route().page === id ? 'page' : undefined}>
                <link.icon />
                <span class="grow">{link.label}</span>
                <Show when={link.count?.(hub)}>
                  {(count) => (
                    <span class="badge" data-tone="attention">
                      {count()}
                    </span>
                  )}
                </Show>
              </a>
            )
          }
        </For>
      </div>
      <SessionList>
        <May scope="admin">
          <IconButton
            label="New session"
            tip="New session, with a name of your own and no message yet"
            blocked={hub.offline()}
            onClick={() => panel.showDialog(NewSessionDialog)}
          >
            <Plus />
          </IconButton>
        </May>
      </SessionList>
      <May scope="admin">
        <Leftovers />
      </May>
      <div class="sidebar-foot row">
        <span class="grow truncate muted small">
          {hub.offline() ? 'Offline' : (hub.info().token.name ?? 'Connected')} · v{hub.info().version}
          {hub.info().mock ? ' · mock model' : ''}
        </span>
        <SettingsMenu />
      </div>
    </nav>
  );
}
