import { createSignal, For, type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { plural } from '../../protocol/transcript/notices.ts';
import { type Comparison, type Discarded, isAtWork, type Try } from '../../protocol/tries.ts';
import { LandDialog, type LandInput } from '../changes/landing/LandDialog.tsx';
import { navigate } from '../context/route.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { readStored, writeStored } from '../hub/stored.ts';
import { CheckField } from '../ui/CheckField.tsx';
import { TextField } from '../ui/Field.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { attempt } from '../ui/Toasts.tsx';

type Props = ModalProps & { comparison: Comparison };

const LOSS = 'conversations, checkouts and branches are deleted for good';

/** Under this name the browser keeps the check that was last typed for the repository. */
function typedCheckName({ repository }: Comparison): string {
  return `tries-check:${repository}`;
}

function throwIfKept({ kept: [first] }: Discarded): void {
  if (first) throw new Error(`${first.sessionId} could not be discarded: ${first.error}`);
}

/** `sessionId` is a try to ask for the project's check. */
export function CheckDialog(props: Props & { sessionId: string }): JSX.Element {
  const hub = useHub();
  const view = createQuery(() => hub.client.changes.landing.query({ id: props.sessionId }));
  const [typed, setTyped] = createSignal<string>();
  const earlier = readStored<string>(typedCheckName(props.comparison));
  const ofProject = (): string => view.value()?.check ?? '';
  const shown = (): string => typed() ?? (view.value() ? ofProject() || (earlier ?? '') : '');
  const command = (): string => shown().trim();

  /** The checks may wait for an approval and take long, so the page follows them. */
  async function run(): Promise<void> {
    const check = command() === ofProject() ? undefined : command();
    writeStored(typedCheckName(props.comparison), check);
    void attempt('check the tries', hub.client.tries.check.mutate({ id: props.comparison.id, check }));
  }

  return (
    <FormModal
      title="Check the tries"
      submit="Run checks"
      blocked={hub.offline() || (!command() && 'Give a command')}
      onSubmit={run}
      onClose={props.onClose}
    >
      <TextField
        label="Command"
        hint={`It runs for each finished try in turn, on a copy merged with ${props.comparison.base}. Nothing lands.`}
        value={shown()}
        onValue={setTyped}
        data-autofocus
      />
    </FormModal>
  );
}

export function DiscardDialog(props: Props & { keep: Try | undefined }): JSX.Element {
  const hub = useHub();
  const going = props.comparison.tries.filter((each) => each !== props.keep);

  async function discard(): Promise<void> {
    const { keep } = props;
    throwIfKept(await hub.client.tries.discard.mutate({ id: props.comparison.id, keep: keep?.sessionId }));
    if (!keep) navigate('#/');
  }

  return (
    <FormModal
      title={props.keep ? 'Discard the other tries?' : 'Discard all tries?'}
      submit="Discard"
      danger
      blocked={hub.offline()}
      onSubmit={discard}
      onClose={props.onClose}
    >
      <p class="muted">Their {LOSS}.</p>
      <ul>
        <For each={going}>
          {(each) => (
            <li>
              Try {each.number}, {each.label}: {plural(each.changes?.files ?? 0, 'changed file')}
              {isAtWork(each) && ', still at work'}
            </li>
          )}
        </For>
      </ul>
    </FormModal>
  );
}

export function LandTryDialog(props: Props & { session: Session; shown: Try }): JSX.Element {
  const hub = useHub();
  const [discards, setDiscards] = createSignal(true);
  const others = (): number => props.comparison.tries.length - 1;

  function land(input: LandInput): Promise<void> {
    const request = { id: props.comparison.id, sessionId: props.session.id, keepOthers: !discards(), ...input };
    return hub.client.tries.land.mutate(request).then(throwIfKept);
  }

  return (
    <LandDialog
      session={props.session}
      title={`Land try ${props.shown.number} on ${props.comparison.base}`}
      land={land}
      typedCheck={readStored<string>(typedCheckName(props.comparison))}
      onClose={props.onClose}
    >
      <Show when={others() > 0}>
        <CheckField checked={discards()} onChecked={setDiscards} hint={`Only once this one has landed. Their ${LOSS}.`}>
          Discard the other {others() === 1 ? 'try' : `${others()} tries`}
        </CheckField>
      </Show>
    </LandDialog>
  );
}
