import Bell from 'lucide-solid/icons/bell';
import BellOff from 'lucide-solid/icons/bell-off';
import KeyRound from 'lucide-solid/icons/key-round';
import LogOut from 'lucide-solid/icons/log-out';
import Settings from 'lucide-solid/icons/settings';
import { type JSX, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { THEMES } from '../context/theme.ts';
import { Menu, MenuChoices, MenuItem } from '../ui/Menu.tsx';
import { KeyDialog } from './dialogs.ts';

export function SettingsMenu(): JSX.Element {
  const { hub, theme, notifications, showDialog, signOut } = usePanel();
  return (
    <Menu button={{ 'aria-label': 'Settings', 'data-icon': true }} face={<Settings />} placement="top-end">
      <MenuChoices label="Theme" choices={THEMES} value={theme.name()} onChange={theme.choose} />
      <hr />
      <MenuItem icon={notifications.enabled() ? BellOff : Bell} onSelect={notifications.toggle}>
        {notifications.toggleLabel()}
      </MenuItem>
      <MenuItem icon={KeyRound} onSelect={() => showDialog(KeyDialog)}>
        Set a provider key…
      </MenuItem>
      <Show when={hub.token}>
        <MenuItem icon={LogOut} onSelect={signOut}>
          Sign out
        </MenuItem>
      </Show>
    </Menu>
  );
}
