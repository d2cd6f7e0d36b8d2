import { type JSX, Show } from 'solid-js';
import type { Terminal } from '../../protocol/terminal.ts';
import { useHub } from '../hub/context.tsx';
import { Button } from '../ui/Button.tsx';
import { attempt } from '../ui/Toasts.tsx';
import type { Tabs } from './tabs.ts';

/** Under the output of a command that has ended: how it did, and what can be done next. */
export function ExitNotice(props: { tabs: Tabs }): JSX.Element {
  const hub = useHub();
  const { tabs } = props;

  async function runAgain(ended: Terminal): Promise<void> {
    await tabs.create({ name: ended.name, command: ended.command ?? undefined });
    await tabs.close(ended);
  }

  function act(what: string, action: (terminal: Terminal) => Promise<void>): void {
    const terminal = tabs.chosen();
    if (terminal) void attempt(what, action({ ...terminal }));
  }

  return (
    <div role="status">
      <Show when={tabs.chosen()?.exitCode?.toString()}>
        {(code) => (
          <div class="terminal-exit row" data-tone={code() === '0' ? 'neutral' : 'failed'}>
            <p class="grow">The command ended with exit code {code()}.</p>
            <Button size="sm" blocked={hub.offline()} onClick={() => act('run it again', runAgain)}>
              Run again
            </Button>
            <Button size="sm" blocked={hub.offline()} onClick={() => act('close the terminal', tabs.close)}>
              Close
            </Button>
          </div>
        )}
      </Show>
    </div>
  );
}
