import Plug from 'lucide-solid/icons/plug';
import Square from 'lucide-solid/icons/square';
import SquareCheck from 'lucide-solid/icons/square-check';
import { createMemo, For, type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { Menu, MenuItem } from '../ui/Menu.tsx';
import { attempt } from '../ui/Toasts.tsx';

/** Switches the hub's MCP servers, and the repository's approved ones, on and off for one session. A subagent has those of its parent. */
export function McpSelector(props: { session: Session; blocked: string | false }): JSX.Element {
  const hub = useHub();
  const off = (): string[] => props.session.spec.mcpOff ?? [];
  const isAsking = createMemo(() => props.session.pendingApprovals > 0);
  // Read again after each prompt, which may have been about one.
  const trusted = createQuery(() =>
    isAsking() ? undefined : hub.client.approval.trustedServers.query({ id: props.session.id }),
  );
  const names = (): string[] => [...new Set([...hub.info().mcpServers, ...(trusted.value() ?? []), ...off()])];
  const isDown = (name: string): boolean => Boolean(props.session.worker?.mcpDown?.includes(name));
  const downNote = (): string => (names().some(isDown) ? `, ${names().filter(isDown).length} down` : '');
  const onCount = (): number => names().filter((name) => !off().includes(name)).length;

  function toggle(name: string): void {
    const mcpOff = off().includes(name) ? off().filter((each) => each !== name) : [...off(), name];
    attempt('switch the server', hub.client.session.update.mutate({ id: props.session.id, spec: { mcpOff } }));
  }

  return (
    <Show when={names().length > 0 && !props.session.parent}>
      <Menu
        placement="top-start"
        button={{
          'aria-label': `MCP servers: ${onCount()} of ${names().length} switched on${downNote()}`,
          blocked: props.blocked || hub.offline(),
        }}
        face={
          <>
            <Plug />
            {onCount()}
            {downNote()}
          </>
        }
      >
        <p class="menu-label">MCP servers in this session</p>
        <For each={names()}>
          {(name) => (
            <MenuItem icon={off().includes(name) ? Square : SquareCheck} onSelect={() => toggle(name)}>
              {name}: switched {off().includes(name) ? 'off' : 'on'}
              {isDown(name) && ', but down'}
            </MenuItem>
          )}
        </For>
        <p class="menu-label">Applies from the next run, which also retries one that is down.</p>
      </Menu>
    </Show>
  );
}
