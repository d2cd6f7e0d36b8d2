import { type JSX, Match, Show, Switch } from 'solid-js';
import type { AgentState } from '../../../protocol/agents.ts';
import type { Session } from '../../../protocol/session.ts';
import { useHub } from '../../hub/context.tsx';
import { createQuery } from '../../hub/query.ts';
import { terminalHref } from '../../terminal/route.ts';
import { Button } from '../../ui/Button.tsx';
import { CopyButton } from '../../ui/CopyButton.tsx';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { onReturn } from '../../ui/on-return.ts';
import { attempt } from '../../ui/Toasts.tsx';

type ReadinessProps = { agent: AgentState; sessionId?: string; onCheck?: () => void };

function SignInButton(props: ReadinessProps): JSX.Element {
  const { client } = useHub();
  // In a tab of its own, so that what was typed here stays. A browser opens one only straight after a click.
  async function signIn(): Promise<void> {
    const tab = window.open('', '_blank');
    try {
      const opened = await client.agent.signIn.mutate({ name: props.agent.name, sessionId: props.sessionId });
      (tab ?? window).location.assign(new URL(terminalHref(opened.sessionId, opened.terminalId), location.href));
    } catch (error) {
      tab?.close();
      throw error;
    }
  }
  return (
    <Button size="sm" onClick={() => void attempt('open the login', signIn())}>
      Sign in to {props.agent.name}
    </Button>
  );
}

/** What a known agent still needs, with the way to give it that. Nothing for one that is ready. */
export function AgentReadiness(props: ReadinessProps): JSX.Element {
  onReturn(() => props.onCheck?.());
  const CheckAgain = (): JSX.Element => (
    <Button size="sm" variant="ghost" onClick={props.onCheck}>
      Check again
    </Button>
  );
  return (
    <Switch>
      <Match when={props.agent.state === 'not-installed'}>
        <NoticeBox
          tone="attention"
          actions={
            <>
              <CopyButton text={props.agent.install} label="Copy the command" />
              <CheckAgain />
            </>
          }
        >
          {props.agent.name} is not installed where the hub runs. Install it with <code>{props.agent.install}</code>
        </NoticeBox>
      </Match>
      <Match when={props.agent.state === 'not-signed-in'}>
        <NoticeBox
          tone="attention"
          actions={
            <>
              <SignInButton {...props} />
              <CheckAgain />
            </>
          }
        >
          {props.agent.name} is not signed in.
        </NoticeBox>
      </Match>
    </Switch>
  );
}

/** For a session whose agent wants a login, which may also be one that has expired. */
export function SessionSignIn(props: { session: Session }): JSX.Element {
  const { client, can } = useHub();
  const command = (): string[] => props.session.spec.acp?.command ?? [];
  const states = createQuery(() => (can('admin') ? client.agent.states.query({ command: command() }) : undefined));
  return (
    <Show when={states.value()?.find(({ state }) => state !== 'not-installed')}>
      {(agent) => <SignInButton agent={agent()} sessionId={props.session.id} />}
    </Show>
  );
}
