import CornerDownRight from 'lucide-solid/icons/corner-down-right';
import Pencil from 'lucide-solid/icons/pencil';
import X from 'lucide-solid/icons/x';
import { createMemo, type JSX, lazy, Show } from 'solid-js';
import type { RequestView } from '../../protocol/requests.ts';
import type { Session } from '../../protocol/session.ts';
import { plural } from '../../protocol/transcript/notices.ts';
import type { Draft } from '../composer/draft.ts';
import { returnToComposer } from '../composer/focus.ts';
import { cannotBeSteered } from '../composer/SendButtons.tsx';
import { usePanel } from '../context/panel.ts';
import { May } from '../hub/May.tsx';
import { createArming } from '../ui/arming.ts';
import { IconButton } from '../ui/Button.tsx';
import { attempt } from '../ui/Toasts.tsx';

const EditDialog = lazy(() => import('./EditDialog.tsx'));

function wordsOf({ operation, preview }: RequestView): string {
  switch (operation) {
    case 'message':
      return `${preview?.text ?? ''}${preview?.isCut ? '…' : ''}`;
    case 'continue':
      return 'Continue run';
    case 'compact':
      return 'Compact context';
  }
}

function deliveryNote({ state, delivery, follows, isRecalled }: RequestView, session: Session): string {
  if (isRecalled) return 'Withdrawn, unless the agent has already read it';
  if (state !== 'queued') return 'Steering: the agent reads it at its next step';
  if (delivery === 'queue') return '';
  if (follows !== null && !cannotBeSteered(session)) return 'Steers the run as soon as it begins';
  return cannotBeSteered(session) ? 'Goes first, since this agent cannot be steered' : 'Goes first';
}

/** `place` changes when the row moves, so that a double click cannot withdraw its neighbour too. */
export function WaitingRow(props: {
  session: Session;
  request: RequestView;
  draft: Draft;
  place: string;
}): JSX.Element {
  const panel = usePanel();
  const api = panel.hub.client.session;
  const { draft } = props;
  const target = { id: props.session.id, requestId: props.request.requestId };
  const armed = createArming(createMemo(() => props.place));
  const blocked = (): string | false => panel.hub.offline() || (!armed() && 'One moment');
  const isMessage = (): boolean => props.request.operation === 'message';

  function note(): string {
    const count = props.request.preview?.attachments ?? 0;
    return [count > 0 && plural(count, 'attachment'), deliveryNote(props.request, props.session)]
      .filter(Boolean)
      .join(' · ');
  }

  async function edit(): Promise<void> {
    const { content, state } = await api.request.query(target);
    if (!content || state !== 'queued') throw new Error('it is no longer waiting.');
    panel.showDialog((dialog) => (
      <EditDialog target={target} content={content} draft={draft} onClose={dialog.onClose} />
    ));
  }

  function steer(): void {
    returnToComposer();
    void attempt('steer with the message', api.editQueued.mutate({ ...target, delivery: 'steer' }));
  }

  function withdraw(): void {
    returnToComposer();
    void attempt('withdraw the message', api.withdraw.mutate(target));
  }

  return (
    <li class="row">
      <div class="grow">
        <p class="waiting-text truncate">{wordsOf(props.request)}</p>
        <Show when={note()}>
          <p class="muted small">{note()}</p>
        </Show>
      </div>
      <May scope="send">
        <Show when={props.request.state === 'queued'}>
          <Show when={isMessage() && props.request.delivery === 'queue'}>
            <IconButton
              label={props.session.status === 'working' ? 'Steer now' : 'Put first'}
              blocked={blocked()}
              onClick={steer}
            >
              <CornerDownRight />
            </IconButton>
          </Show>
          <Show when={isMessage()}>
            <IconButton label="Edit" blocked={blocked()} onClick={() => attempt('edit the message', edit())}>
              <Pencil />
            </IconButton>
          </Show>
        </Show>
        <IconButton label="Withdraw" blocked={blocked()} onClick={withdraw}>
          <X />
        </IconButton>
      </May>
    </li>
  );
}
