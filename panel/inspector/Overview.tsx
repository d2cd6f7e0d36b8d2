import { For, type JSX, Show } from 'solid-js';
import type { ProcessView } from '../../protocol/session.ts';
import { quoteWord } from '../../protocol/shell-quoting.ts';
import type { SessionViewProps } from '../feed/view-props.ts';
import { May } from '../hub/May.tsx';
import { modelInUse } from '../hub/session-status.ts';
import { formatMoment } from '../ui/time.ts';
import { EndpointFacts } from './EndpointFacts.tsx';
import { Facts, type Value } from './Facts.tsx';
import { UsageFacts } from './UsageFacts.tsx';

function moment(at: number | null | undefined): string | undefined {
  return at ? formatMoment(at) : undefined;
}

function processFacts(process: ProcessView | null): Record<string, Value> {
  if (!process) return { State: 'The hub has started none' };
  return {
    State: process.state,
    PID: process.pid,
    Container: process.container,
    Started: moment(process.startedAt),
    Ended: moment(process.exitedAt),
    'Exit code': process.exitCode,
    Signal: process.signal && `${process.signal}${process.processGroupKilled ? ', whole group' : ''}`,
    Pod: process.pod,
    Error: process.error,
    Command: [process.command, ...process.args].join(' '),
    Directory: process.cwd,
    'Log file': process.logPath,
  };
}

export function Overview(props: SessionViewProps): JSX.Element {
  const { session, feed } = props;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div class="inspector-scroll" tabIndex={0}>
      <Facts
        title="Session"
        facts={{
          Id: session.id,
          Created: moment(session.createdAt),
          Workspace: session.spec.workspace,
          Agent: session.spec.acp?.command.map(quoteWord).join(' '),
          Provider: session.spec.provider,
          Address: session.spec.baseUrl,
          Model: modelInUse(session),
          'Launch file': session.spec.launchConfig,
          'Worker file': session.spec.workerConfig,
          Parent: session.parent?.sessionId,
        }}
      />
      <UsageFacts session={session} feed={feed} />
      <Facts
        title="Identity"
        facts={{
          State: session.identity.state,
          Worker: session.identity.workerId,
          Since: moment(session.identity.since),
          Phase: session.worker?.phase,
          'Active run': session.activeRunId,
          'Last run': session.lastRunId,
          Capabilities: session.worker?.capabilities.join(', '),
        }}
      />
      <Facts title="Process" facts={processFacts(session.process)} />
      <Facts
        title="Connection"
        facts={{
          Socket: session.connected ? 'open' : 'closed',
          'Last event': session.lastEvent && `${session.lastEvent.name}, ${formatMoment(session.lastEvent.at)}`,
          Events: session.stats.events,
          'Protocol errors': session.stats.protocolErrors,
          'Workers seen': session.stats.incarnations,
        }}
      />
      <Facts
        title="Replay"
        facts={{
          Gaps: session.stats.gaps,
          Duplicates: session.stats.duplicates,
          'Entries held': feed.entries().length,
          'Newest cursor': feed.entries().at(-1)?.cursor,
        }}
      />
      <Show when={session.requests.length > 0}>
        <Facts title="Recent inputs" facts={{}}>
          <For each={session.requests.slice(-5).reverse()}>
            {(request) => (
              <div>
                <dt>{request.operation}</dt>
                <dd>{[request.state, request.detail, formatMoment(request.queuedAt)].filter(Boolean).join(', ')}</dd>
              </div>
            )}
          </For>
        </Facts>
      </Show>
      <Show when={!session.parent}>
        <May scope="admin">
          <EndpointFacts session={session} />
        </May>
      </Show>
    </div>
  );
}
