import Unplug from 'lucide-solid/icons/unplug';
import { createSignal, type JSX, lazy, Show } from 'solid-js';
import { createPanel, PanelContext } from '../context/panel.ts';
import { createTheme, type Theme } from '../context/theme.ts';
import { HubContext } from '../hub/context.tsx';
import { createLink } from '../hub/link.ts';
import { readStored, writeStored } from '../hub/stored.ts';
import { Empty } from '../ui/Empty.tsx';
import { Guard } from '../ui/Guard.tsx';
import { Spinner } from '../ui/Spinner.tsx';
import { Shell } from './Shell.tsx';
import './shell.css';

const SignIn = lazy(() => import('./SignIn.tsx'));

/** Takes `?token=` out of the address bar, where history and screen shares would keep it. */
function takeToken(): string {
  const url = new URL(location.href);
  const given = url.searchParams.get('token');
  if (given === null) return readStored<string>('token') ?? '';
  url.searchParams.delete('token');
  history.replaceState(null, '', url);
  return given;
}

export function App(): JSX.Element {
  const theme = createTheme();
  // The empty token is tried too: a hub in open mode takes it.
  const [attempt, setAttempt] = createSignal<{ token: string } | undefined>({ token: takeToken() });
  const [refused, setRefused] = createSignal(false);

  function leave(wasRefused: boolean): void {
    if (readStored('token') === attempt()?.token) writeStored('token', undefined);
    setRefused(wasRefused);
    setAttempt(undefined);
  }

  return (
    <Guard>
      <Show when={attempt()} keyed fallback={<SignIn refused={refused()} onToken={(token) => setAttempt({ token })} />}>
        {({ token }) => (
          <Connected token={token} theme={theme} onRefused={() => leave(token !== '')} onSignOut={() => leave(false)} />
        )}
      </Show>
    </Guard>
  );
}

function Connected(props: { token: string; theme: Theme; onRefused: () => void; onSignOut: () => void }): JSX.Element {
  const link = createLink(props.token, props.onRefused);
  return (
    <Show when={link.hub()} keyed fallback={<Connecting unreachable={link.unreachable()} />}>
      {(hub) => {
        writeStored('token', hub.token);
        const panel = createPanel({ hub, theme: props.theme, signOut: props.onSignOut });
        return (
          <HubContext.Provider value={hub}>
            <PanelContext.Provider value={panel}>
              <Shell />
            </PanelContext.Provider>
          </HubContext.Provider>
        );
      }}
    </Show>
  );
}

function Connecting(props: { unreachable: boolean }): JSX.Element {
  return (
    <main class="gate">
      <h1 class="sr-only">simplex-hub</h1>
      <div class="connecting" role="status">
        <Show when={props.unreachable} fallback={<Empty icon={<Spinner />} title="Connecting to the hub" />}>
          <Empty icon={<Unplug />} title="The hub does not answer">
            Check that it is running, and that any proxy in front of it passes WebSockets. This page keeps trying.
          </Empty>
        </Show>
      </div>
    </main>
  );
}
