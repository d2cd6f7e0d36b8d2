import { type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { plural } from '../../protocol/transcript/notices.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { NoticeBox } from '../ui/NoticeBox.tsx';

const MAX_NAMED = 5;

export function firstOf(names: string[]): string {
  return names.slice(0, MAX_NAMED).join(', ') + (names.length > MAX_NAMED ? ' and more' : '');
}

/** What goes with a session that nobody would expect to: the agent's files in its own folder, and its terminals. */
export function AlsoDeleted(props: { session: Session }): JSX.Element {
  const hub = useHub();
  const { id, checkout, spec } = props.session;
  const ownFolder = `${hub.info().dataDir}/sessions/${id}/`;
  const worksThere = !checkout && (!spec.workspace || `${spec.workspace}/`.startsWith(ownFolder));
  const files = createQuery(() => (worksThere ? hub.client.task.files.query({ id, query: '' }) : undefined));
  const terminals = createQuery(() => hub.client.terminal.list.query({ sessionId: id }));
  const topmost = (): string[] => files.value()?.filter((path) => !/\/./.test(path)) ?? [];
  const names = (): string[] => terminals.value()?.map(({ name }) => name) ?? [];
  return (
    <>
      <Show when={topmost().length > 0 || files.error()}>
        <NoticeBox tone="attention" role="alert">
          The agent works in the session’s own folder, so the files that it made are deleted too
          {files.error() ? '' : `: ${firstOf(topmost())}`}. Copy what you need from{' '}
          {spec.workspace || `${ownFolder}workspace`} first.
        </NoticeBox>
      </Show>
      <Show when={names().length > 0}>
        <NoticeBox tone="attention" role="alert">
          This closes {plural(names().length, 'terminal')}, and ends whatever runs there: {firstOf(names())}.
        </NoticeBox>
      </Show>
    </>
  );
}
