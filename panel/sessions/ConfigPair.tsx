import { createSignal, type JSX, Show } from 'solid-js';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { SelectField } from '../ui/Field.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';

type Pair = { launchConfig: string; workerConfig: string };

/** Two pickers over the configuration library, and the pair that they name. */
export function createConfigPair(): { pair: () => Pair; Fields: () => JSX.Element } {
  const { client } = useHub();
  const library = createQuery(() => client.config.list.query());
  const [launch, setLaunch] = createSignal('local');
  const [worker, setWorker] = createSignal('default');
  const ids = (kind: 'launch' | 'worker'): string[] => library.value()?.[kind] ?? [];
  const existing = (kind: 'launch' | 'worker', id: string): string =>
    ids(kind).includes(id) ? id : (ids(kind)[0] ?? id);
  const pair = (): Pair => ({ launchConfig: existing('launch', launch()), workerConfig: existing('worker', worker()) });
  const Fields = (): JSX.Element => (
    <>
      <div class="field-pair">
        <SelectField label="Launch file" options={ids('launch')} value={pair().launchConfig} onValue={setLaunch} />
        <SelectField label="Worker file" options={ids('worker')} value={pair().workerConfig} onValue={setWorker} />
      </div>
      <p class="muted small">The session takes a copy of both. Later edits in Configurations do not reach it.</p>
      <Show when={library.error()}>{(cause) => <NoticeBox tone="failed">{cause()}</NoticeBox>}</Show>
    </>
  );
  return { pair, Fields };
}
