import ListCollapse from 'lucide-solid/icons/list-collapse';
import RefreshCw from 'lucide-solid/icons/refresh-cw';
import Square from 'lucide-solid/icons/square';
import StepForward from 'lucide-solid/icons/step-forward';
import type { Accessor } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import type { SessionFeed } from '../feed/feed.ts';
import type { HubMirror } from '../hub/context.tsx';
import type { ListChoice } from '../ui/Choices.tsx';
import { attempt, toast } from '../ui/Toasts.tsx';
import { returnToComposer } from './focus.ts';
import { createModelOptions, type ModelOptions } from './model-options.ts';

/** Everything that steers a session's runs. The composer, the transcript and the command palette share it. */
export type RunControls = {
  model: ModelOptions;
  /** Why the worker cannot be reached. */
  unreachable: Accessor<string | false>;
  /** Why no run can start now. */
  blocked: Accessor<string | false>;
  /** The composer's Command mode. */
  commands: Accessor<ListChoice[]>;
  cancel: Accessor<ListChoice>;
  continueRun: () => void;
};

function describeCompact(maxArchives: number | null | undefined): string {
  const base = 'Archive the conversation and go on from a summary';
  if (typeof maxArchives !== 'number') return base;
  return `${base}; keeps ${maxArchives === 0 ? 'every archive' : `${maxArchives} archive${maxArchives === 1 ? '' : 's'}`}`;
}

export function createRunControls(hub: HubMirror, session: Session, feed: SessionFeed): RunControls {
  const { id } = session;
  const api = hub.client.session;
  const model = createModelOptions(hub, session, feed);
  const unreachable = (): string | false =>
    hub.offline() ||
    (session.parent !== null && 'Only its parent drives a subagent') ||
    (!session.connected && 'No worker is connected');
  const blocked = (): string | false => unreachable() || (session.activeRunId !== null && 'A run is active');

  function begin(operation: 'continue' | 'compact'): void {
    const reason = blocked();
    if (reason) toast(`Could not ${operation}: ${reason.toLowerCase()}.`);
    else
      void attempt(
        operation,
        model.carry((options) => api[operation].mutate({ id, options })),
      );
  }

  return {
    model,
    unreachable,
    blocked,
    continueRun() {
      returnToComposer();
      begin('continue');
    },
    cancel: () => ({
      label: 'Cancel run',
      icon: Square,
      blocked: unreachable() || (session.activeRunId === null && 'No run is active'),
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
        blocked: blocked(),
        run: () => begin('continue'),
      },
      {
        label: 'Compact context',
        icon: ListCollapse,
        detail: describeCompact(session.worker?.maxArchives),
        blocked:
          blocked() || (!session.worker?.capabilities.includes('context-compact') && 'This worker cannot compact'),
        run: () => begin('compact'),
      },
    ],
  };
}
