import Archive from 'lucide-solid/icons/archive';
import ArchiveRestore from 'lucide-solid/icons/archive-arrow-up';
import Download from 'lucide-solid/icons/download';
import Eraser from 'lucide-solid/icons/eraser';
import FileCog from 'lucide-solid/icons/file-cog';
import OctagonX from 'lucide-solid/icons/octagon-x';
import Pencil from 'lucide-solid/icons/pencil';
import Play from 'lucide-solid/icons/play';
import Power from 'lucide-solid/icons/power';
import RotateCw from 'lucide-solid/icons/rotate-cw';
import SlidersHorizontal from 'lucide-solid/icons/sliders-horizontal';
import Trash from 'lucide-solid/icons/trash';
import { type Component, createEffect, lazy } from 'solid-js';
import type { Session, StopResult } from '../../protocol/session.ts';
import type { Panel } from '../context/panel.ts';
import { hasProcess, isLive } from '../hub/session-status.ts';
import type { ModalProps } from '../ui/Modal.tsx';
import { attempt, toast } from '../ui/Toasts.tsx';

export type SessionAction = {
  label: string;
  icon: Component;
  danger?: boolean;
  /** It interrupts or hides work without asking first. */
  isRisky?: true;
  applies: (session: Session) => boolean;
  run: (panel: Panel, session: Session) => void;
};

export type SessionDialogProps = ModalProps & { session: Session };

export function opens(load: () => Promise<{ default: Component<SessionDialogProps> }>): SessionAction['run'] {
  const Dialog = lazy(load);
  return (panel, session) =>
    panel.showDialog((props) => {
      // The hub knows a session by its name, which a new session may take while the dialog is open.
      createEffect(() => panel.hub.session(session.id) !== session && props.onClose());
      return <Dialog session={session} onClose={props.onClose} />;
    });
}

/** The hub reports a worker that outlived every signal as a result, not as an error. */
export function requireStopped(result: StopResult): void {
  if (!result.ok) throw new Error('the worker is still running. See its process in the inspector.');
}

/** The hub keeps why a start failed, and the session's page and the overview show that. Elsewhere a toast does. */
async function starting({ hub, route }: Panel, { id }: Session, start: Promise<unknown>): Promise<void> {
  async function rethrowUnlessShown(error: unknown): Promise<void> {
    const { page, path } = route();
    const isInView = page === '' || (page === 's' && path[0] === id);
    if (!isInView || (await hub.client.session.get.query({ id })).hold?.reason !== 'failed') throw error;
  }
  await attempt('start the worker', start.catch(rethrowUnlessShown));
}

export const START: SessionAction = {
  label: 'Start worker',
  icon: Play,
  applies: (session) => !isLive(session) && !session.parent,
  run: (panel, session) => starting(panel, session, panel.hub.client.session.start.mutate({ id: session.id })),
};

export const RESTART: SessionAction = {
  label: 'Restart worker',
  isRisky: true,
  icon: RotateCw,
  applies: (session) => hasProcess(session) && session.process?.state !== 'stopping' && !session.parent,
  run: (panel, session) => starting(panel, session, panel.hub.client.session.restart.mutate({ id: session.id })),
};

export const CHANGE_SPEC: SessionAction = {
  label: 'Change model or workspace…',
  icon: SlidersHorizontal,
  applies: (session) => !session.parent && !session.startedElsewhere,
  run: opens(() => import('./ChangeDialog.tsx')),
};

export const RESTORE: SessionAction = {
  label: 'Restore',
  icon: ArchiveRestore,
  applies: (session) => session.archived,
  run: ({ hub }, { id }) => attempt('restore the session', hub.client.session.update.mutate({ id, archived: false })),
};

export const EXPORT: SessionAction = {
  label: 'Export…',
  icon: Download,
  applies: () => true,
  run: opens(() => import('./ExportDialog.tsx')),
};

export const PRUNE: SessionAction = {
  label: 'Prune…',
  icon: Eraser,
  danger: true,
  applies: () => true,
  run: opens(() => import('./PruneDialog.tsx')),
};

/** A session's menu and the command palette both list these, where they apply. */
const SESSION_ACTIONS: SessionAction[] = [
  {
    label: 'Rename…',
    icon: Pencil,
    applies: (session) => !session.parent,
    run: opens(() => import('./RenameDialog.tsx')),
  },
  CHANGE_SPEC,
  {
    label: 'Archive',
    icon: Archive,
    applies: (session) => !session.parent && !session.archived,
    isRisky: true,
    run(panel, session) {
      const undo = { label: 'Undo', run: () => RESTORE.run(panel, session) };
      const archived = panel.hub.client.session.update.mutate({ id: session.id, archived: true });
      void attempt(
        'archive the session',
        archived.then(() => toast('The session is archived.', 'neutral', undo)),
      );
    },
  },
  RESTORE,
  START,
  {
    label: 'Stop worker',
    isRisky: true,
    icon: Power,
    applies: (session) => isLive(session) && session.process?.state !== 'stopping',
    run: ({ hub }, { id }) => attempt('stop the worker', hub.client.session.stop.mutate({ id }).then(requireStopped)),
  },
  RESTART,
  {
    label: 'Apply configurations…',
    icon: FileCog,
    applies: START.applies,
    run: opens(() => import('./ApplyConfigsDialog.tsx')),
  },
  EXPORT,
  {
    label: 'Force kill…',
    icon: OctagonX,
    danger: true,
    applies: hasProcess,
    run: opens(() => import('./KillDialog.tsx')),
  },
  {
    label: 'Delete session…',
    icon: Trash,
    danger: true,
    applies: (session) => !session.parent,
    run: opens(() => import('./DeleteDialog.tsx')),
  },
];

export function actionsFor(hub: Panel['hub'], session: Session): SessionAction[] {
  return (hub.can('admin') ? SESSION_ACTIONS : [EXPORT]).filter((action) => action.applies(session));
}
