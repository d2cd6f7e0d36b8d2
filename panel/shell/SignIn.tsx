import { createSignal, type JSX, Show } from 'solid-js';
import { CODE_PARAMETER } from '../../protocol/sign-in.ts';
import { Button } from '../ui/Button.tsx';
import { TextField } from '../ui/Field.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import logo from './logo.svg';

/** What went wrong, or `true` for a token that the hub refused. */
export type Problem = string | boolean;

const REFUSED = 'The hub refused that token. It may have been revoked, or have expired.';

/** People paste the whole address as often as the token in it. */
function tokenIn(text: string): string {
  return URL.canParse(text) ? (new URL(text).searchParams.get('token') ?? text) : text;
}

export default function SignIn(props: { problem: Problem | undefined; onToken: (token: string) => void }): JSX.Element {
  const [text, setText] = createSignal('');
  return (
    <main class="gate">
      <form
        class="sign-in stack"
        onSubmit={(event) => {
          event.preventDefault();
          const code = URL.parse(text().trim())?.searchParams.get(CODE_PARAMETER);
          // An installed app is not where a camera opens a pairing link.
          if (code) location.search = `${CODE_PARAMETER}=${encodeURIComponent(code)}`;
          else props.onToken(tokenIn(text().trim()));
        }}
      >
        <img src={logo} alt="" width="32" height="32" />
        <h1>Sign in to simplex-hub</h1>
        <p class="muted">
          Run <code>simplex-hub url</code> on the hub’s machine, then paste the address or its token. A pairing link
          works too.
        </p>
        <TextField
          label="Token"
          type="password"
          autocomplete="current-password"
          required
          ref={(input) => queueMicrotask(() => input.focus())}
          value={text()}
          onValue={setText}
        />
        <Show when={props.problem}>
          <NoticeBox tone="failed" role="alert">
            {props.problem === true ? REFUSED : props.problem}
          </NoticeBox>
        </Show>
        <Button type="submit" variant="primary">
          Sign in
        </Button>
      </form>
    </main>
  );
}
