import { type JSX, lazy, Show } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { createQuery } from '../hub/query.ts';
import { Button } from '../ui/Button.tsx';

const LeftoversDialog = lazy(() => import('./LeftoversDialog.tsx'));

/** Shows only while the hub's `subagents/` folder needs a person. */
export function Leftovers(): JSX.Element {
  const { hub, showDialog } = usePanel();
  const found = createQuery(() => hub.client.subagent.inspect.mutate());
  const problems = (): string[] => {
    const { blocked, leftovers = [] } = found.value() ?? {};
    return blocked ? [blocked] : leftovers.map(({ path, reason }) => `${path}: ${reason}`);
  };
  const open = (): void =>
    showDialog((props) => <LeftoversDialog problems={problems()} onCheck={found.reload} onClose={props.onClose} />);
  return (
    <Show when={problems().length > 0}>
      <Button variant="ghost" size="sm" onClick={open}>
        <span class="badge" data-tone="attention">
          {problems().length}
        </span>
        Subagent folders to check
      </Button>
    </Show>
  );
}
