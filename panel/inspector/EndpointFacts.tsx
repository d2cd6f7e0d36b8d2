import { createSignal, For, type JSX, Show } from 'solid-js';
import type { Endpoints, Session } from '../../protocol/session.ts';
import { useHub } from '../hub/context.tsx';
import { Button } from '../ui/Button.tsx';
import { CopyButton } from '../ui/CopyButton.tsx';
import { attempt } from '../ui/Toasts.tsx';
import { Facts } from './Facts.tsx';

/** Only on request: asking for them makes a session that was never started wait for a worker started elsewhere. */
export function EndpointFacts(props: { session: Session }): JSX.Element {
  const hub = useHub();
  const [endpoints, setEndpoints] = createSignal<Endpoints>();
  const wouldWait = (): boolean => props.session.process === null && !props.session.startedElsewhere;

  function ask(): void {
    void attempt('get the endpoints', hub.client.session.endpoints.query({ id: props.session.id }).then(setEndpoints));
  }

  return (
    <Facts title="Worker endpoints" facts={{}}>
      <Show when={!endpoints()}>
        <div>
          <dt>Addresses</dt>
          <dd>
            <Button size="sm" blocked={hub.offline()} onClick={ask}>
              Show endpoints
            </Button>
            <Show when={wouldWait()}>
              <p class="muted">The session then waits for a worker that you start yourself.</p>
            </Show>
          </dd>
        </div>
      </Show>
      <For each={Object.entries(endpoints() ?? {})}>
        {([name, url]) => (
          <div>
            <dt>{name}</dt>
            <dd class="row">
              <span class="grow">{url.split('?')[0]}</span>
              <CopyButton text={url} label={`Copy the ${name} endpoint with its token`} />
            </dd>
          </div>
        )}
      </For>
    </Facts>
  );
}
