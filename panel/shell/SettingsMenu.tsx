import Bell from 'lucide-solid/icons/bell';
import KeyRound from 'lucide-solid/icons/key-round';
import LogOut from 'lucide-solid/icons/log-out';
import Settings from 'lucide-solid/icons/settings';
import Smartphone from 'lucide-solid/icons/smartphone';
import { type JSX, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { navigate } from '../context/route.ts';
import { THEMES } from '../context/theme.ts';
import { Menu, MenuChoices, MenuItem } from '../ui/Menu.tsx';
import { KeyDialog } from './dialogs.ts';

export function SettingsMenu(): JSX.Element {
  const { hub, theme, showDialog, signOut } = usePanel();
  return (
    <Menu button={{ 'aria-label': 'Settings', 'data-icon': true }} face={<Settings />} placement="top-end">
      <MenuChoices label="Theme" choices={THEMES} value={theme.name()} onChange={theme.choose} />
      <hr />
      <MenuItem icon={Bell} onSelect={() => navigate('#/notifications')}>
        Notifications
      </MenuItem>
      <Show when={hub.can('admin')}>
        <MenuItem icon={Smartphone} onSelect={() => navigate('#/access')}>
          Phones and tokens
        </MenuItem>
        <MenuItem icon={KeyRound} onSelect={() => showDialog(KeyDialog)}>
          Set a provider key…
        </MenuItem>
      </Show>
      <Show when={hub.token}>
        <MenuItem icon={LogOut} onSelect={signOut}>
          Sign out
        </MenuItem>
      </Show>
    </Menu>
  );
}
