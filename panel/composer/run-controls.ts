import ListCollapse from 'lucide-solid/icons/list-collapse';
import RefreshCw from 'lucide-solid/icons/refresh-cw';
import Square from 'lucide-solid/icons/square';
import SquareSlash from 'lucide-solid/icons/square-slash';
import StepForward from 'lucide-solid/icons/step-forward';
import type { Accessor } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import type { SessionFeed } from '../feed/feed.ts';
import type { HubMirror } from '../hub/context.tsx';
import type { ListChoice } from '../ui/Choices.tsx';
import { attempt, toast } from '../ui/Toasts.tsx';
import type { OfferedCommand } from './completion.ts';
import { createModelChoices, type OfferedModels } from './model-options.ts';
import { newRequestId } from './request-id.ts';

/** Everything that steers a session's runs. The composer and the command palette share it. */
export type RunControls = {
  model: OfferedModels;
  /** The composer's Command mode. */
  commands: Accessor<ListChoice[]>;
  /** What `/` lists: the agent's commands and skills, then the hub's own under the names that those leave free. */
  slashCommands: Accessor<OfferedCommand[]>;
  cancel: Accessor<ListChoice>;
  /** Takes the conversation to its end, where what was just done will show. */
  showLatest: () => void;
};

function describeCompact(maxArchives: number | null | undefined): string {
  const base = 'Archive the conversation and go on from a summary';
  if (typeof maxArchives !== 'number') return base;
  return `${base}; keeps ${maxArchives === 0 ? 'every archive' : `${maxArchives} archive${maxArchives === 1 ? '' : 's'}`}`;
}

export function createRunControls(hub: HubMirror, session: Session, feed: SessionFeed): RunControls {
  const { id } = session;
  const api = hub.client.session;
  const blocked = (): string | false =>
    (!hub.can('send') && 'This token cannot send') ||
    hub.offline() ||
    (session.parent !== null && 'Only its parent drives a subagent');
  const cannotCompact = (): boolean => session.worker?.capabilities.includes('context-compact') === false;

  function begin(operation: 'continue' | 'compact'): void {
    const reason = blocked();
    feed.reader.showLatest();
    if (reason) toast(`Could not ${operation}: ${reason.toLowerCase()}.`);
    else void attempt(operation, api[operation].mutate({ id, requestId: newRequestId() }));
  }

  function whyNoCancel(): string | false {
    if (session.activeRunId === null) return 'No run is active';
    return !session.connected && 'The worker is out of reach';
  }

  const model = createModelChoices(hub, session, feed);
  const controls: RunControls = {
    model,
    showLatest: feed.reader.showLatest,
    slashCommands() {
      const offered = model
        .commands()
        .map(({ name, description, hint }) => ({ label: `/${name}`, icon: SquareSlash, detail: description, hint }));
      const own = controls
        .commands()
        .map((each) => ({ ...each, label: `/${each.label.split(' ')[0]?.toLowerCase()}` }));
      return [...offered, ...own.filter(({ label }) => !offered.some((each) => each.label === label))];
    },
    cancel: () => ({
      label: 'Cancel run',
      isRisky: true,
      icon: Square,
      blocked: blocked() || whyNoCancel(),
      run: () => attempt('cancel the run', api.cancel.mutate({ id })),
    }),
    commands: () => [
      {
        label: 'Refresh conversation',
        icon: RefreshCw,
        detail: 'Read the log and the worker’s history again',
        blocked: hub.offline(),
        run: () => feed.refresh(),
      },
      {
        label: 'Continue run',
        icon: StepForward,
        detail: 'Go on without a new message',
        blocked: blocked() || (session.status === 'working' && 'A run is active'),
        run: () => begin('continue'),
      },
      {
        label: 'Compact context',
        isRisky: true,
        icon: ListCollapse,
        detail: describeCompact(session.worker?.maxArchives),
        blocked: blocked() || (cannotCompact() && 'This worker cannot compact'),
        run: () => begin('compact'),
      },
    ],
  };
  return controls;
}
