import Unplug from 'lucide-solid/icons/unplug';
import { createSignal, type JSX, lazy, Show } from 'solid-js';
import { createPanel, PanelContext } from '../context/panel.ts';
import { createTheme, type Theme } from '../context/theme.ts';
import { HubContext } from '../hub/context.tsx';
import { createLink, type Link } from '../hub/link.ts';
import { onStoredElsewhere, readStored, writeStored } from '../hub/stored.ts';
import { Empty } from '../ui/Empty.tsx';
import { Guard } from '../ui/Guard.tsx';
import { Spinner } from '../ui/Spinner.tsx';
import { type Credentials, firstCredentials, takeParameter } from './credentials.ts';
import { Shell } from './Shell.tsx';
import type { Problem } from './SignIn.tsx';
import './shell.css';

const SignIn = lazy(() => import('./SignIn.tsx'));

export function App(): JSX.Element {
  const theme = createTheme();
  const [first, setFirst] = createSignal<Credentials>();
  void firstCredentials().then(setFirst);
  return (
    <Guard>
      <Show when={first()} keyed fallback={<Connecting unreachable={false} />}>
        {(credentials) => <Gate first={credentials} theme={theme} />}
      </Show>
    </Guard>
  );
}

function Gate(props: { first: Credentials; theme: Theme }): JSX.Element {
  const [attempt, setAttempt] = createSignal<Credentials | undefined>(props.first);
  const [problem, setProblem] = createSignal<Problem>();

  function leave(why?: Problem): void {
    if (readStored('token') === attempt()?.token) {
      writeStored('token', undefined);
      if (readStored('device')) import('../push/push.ts').then((push) => push.turnOffPush()).catch(console.warn);
    }
    takeParameter('token');
    setProblem(why);
    setAttempt(undefined);
  }

  // The tabs of one browser sign in and out together.
  onStoredElsewhere('token', () => {
    const token = readStored<string>('token');
    if (token === undefined) leave();
    else if (!attempt()) setAttempt({ token });
  });

  return (
    <Show when={attempt()} keyed fallback={<SignIn problem={problem()} onToken={(token) => setAttempt({ token })} />}>
      {({ token, failure }) => (
        <Connected
          token={token}
          theme={props.theme}
          // A link's failure is old news once the stored token has got in.
          onRefused={(wasIn) => leave((!wasIn && failure) || token !== '')}
          onSignOut={() => leave()}
        />
      )}
    </Show>
  );
}

function Connected(props: {
  token: string;
  theme: Theme;
  onRefused: (wasIn: boolean) => void;
  onSignOut: () => void;
}): JSX.Element {
  const link: Link = createLink(props.token, () => props.onRefused(!!link.hub()));
  return (
    <Show when={link.hub()} keyed fallback={<Connecting unreachable={link.unreachable()} />}>
      {(hub) => {
        writeStored('token', hub.token);
        takeParameter('token');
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
