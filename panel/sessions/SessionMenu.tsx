import Ellipsis from 'lucide-solid/icons/ellipsis';
import { For, type JSX } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { usePanel } from '../context/panel.ts';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import { actionsFor } from './actions.tsx';

export function SessionMenu(props: { session: Session; label: string }): JSX.Element {
  const panel = usePanel();
  return (
    <Menu button={{ 'aria-label': props.label, 'data-icon': true, blocked: panel.hub.offline() }} face={<Ellipsis />}>
      <For each={actionsFor(panel.hub, props.session)}>
        {(action) => (
          <MenuItem icon={action.icon} danger={action.danger} onSelect={() => action.run(panel, props.session)}>
            {action.label}
          </MenuItem>
        )}
      </For>
    </Menu>
  );
}
