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
import { createModelChoices, type OfferedModels } from './model-options.ts';
import { newRequestId } from './request-id.ts';

/** Everything that steers a session's runs. The composer, the transcript and the command palette share it. */
export type RunControls = {
  model: OfferedModels;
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
  const blocked = (): string | false =>
    hub.offline() || (session.parent !== null && 'Only its parent drives a subagent');
  const cannotCompact = (): boolean => session.worker?.capabilities.includes('context-compact') === false;

  function begin(operation: 'continue' | 'compact'): void {
    const reason = blocked();
    if (reason) toast(`Could not ${operation}: ${reason.toLowerCase()}.`);
    else void attempt(operation, api[operation].mutate({ id, requestId: newRequestId() }));
  }

  function whyNoCancel(): string | false {
    if (session.activeRunId === null) return 'No run is active';
    return !session.connected && 'The worker is out of reach';
  }

  return {
    model: createModelChoices(hub, session),
    continueRun() {
      returnToComposer();
      begin('continue');
    },
    cancel: () => ({
      label: 'Cancel run',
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
        icon: ListCollapse,
        detail: describeCompact(session.worker?.maxArchives),
        blocked: blocked() || (cannotCompact() && 'This worker cannot compact'),
        run: () => begin('compact'),
      },
    ],
  };
}
