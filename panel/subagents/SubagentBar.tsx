import GitFork from 'lucide-solid/icons/git-fork';
import Power from 'lucide-solid/icons/power';
import { type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { ConfirmSelector } from '../composer/Selectors.tsx';
import { usePanel } from '../context/panel.ts';
import { sessionHref } from '../context/route.ts';
import { May } from '../hub/May.tsx';
import { Button } from '../ui/Button.tsx';
import { attempt } from '../ui/Toasts.tsx';
import { CleanupNotice } from './CleanupNotice.tsx';
import './subagents.css';

/** Stands where the composer would: a subagent takes its work from its parent. */
export default function SubagentBar(props: { session: Session; parent: NonNullable<Session['parent']> }): JSX.Element {
  const { hub } = usePanel();
  const { id } = props.session;
  const parentHref = sessionHref(props.parent.sessionId);
  const isStuck = (): boolean => props.parent.lifecycle === 'cleanup-pending';
  const hasStopped = (): boolean => props.parent.lifecycle === 'stopped';
  const ending = (): string | false => (isStuck() || props.parent.lifecycle === 'stopping') && 'It is being stopped';
  // A stop that fails shows as pending cleanup, with its reason.
  const stop = (): Promise<void> => attempt(`stop ${hub.titleOf(id)}`, hub.client.session.stop.mutate({ id }));

  return (
    <>
      <Show when={isStuck()}>
        <CleanupNotice session={props.session} />
      </Show>
      <section class="subagent-bar row" aria-label="Subagent">
        <GitFork />
        <span class="grow truncate muted">
          {hasStopped() ? 'Stopped. It worked for' : 'Works for'}{' '}
          <a href={parentHref}>{hub.titleOf(props.parent.sessionId)}</a>
        </span>
        <Show when={!hasStopped()}>
          <ConfirmSelector session={props.session} blocked={ending()} />
          <May scope="admin">
            <Button
              size="sm"
              tip="Ends it and its own subagents. Their transcripts are kept"
              blocked={hub.offline() || ending()}
              onClick={stop}
            >
              <Power />
              Stop
            </Button>
          </May>
        </Show>
      </section>
    </>
  );
}
