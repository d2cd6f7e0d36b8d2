import ArrowUp from 'lucide-solid/icons/arrow-up';
import { createMemo, createSignal, type JSX, Show } from 'solid-js';
import type { SessionSpec } from '../../protocol/session.ts';
import { createDraftUnder } from '../composer/draft.ts';
import { contentToSend } from '../composer/outgoing.ts';
import { navigate, sessionHref } from '../context/route.ts';
import { useHub } from '../hub/context.tsx';
import { describeFailure } from '../hub/failure.ts';
import { createQuery } from '../hub/query.ts';
import { createStored } from '../hub/stored.ts';
import { Button } from '../ui/Button.tsx';
import { CheckField } from '../ui/CheckField.tsx';
import { SelectField, TextField } from '../ui/Field.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { asSentence } from '../ui/words.ts';
import { TASK_FIELD_ID } from './focus.ts';
import { TaskField } from './TaskField.tsx';
import './start.css';

type Choice = { folder?: string; agent?: string; model?: string; inPlace?: boolean };
/** A profile that needs no key `isUnsure`, since nothing shows that its server was ever set up. */
type Offer = { name: string; spec: SessionSpec; models?: string[]; isUnsure?: boolean };

const NOTHING_READY =
  'No provider has a key, and no agent is signed in. Ask an admin for one, or for an entry in providerProfiles.';

/** For a token with `send`: the folders that are listed for it, and the profiles and agents that are ready. */
export default function LimitedStartBox(): JSX.Element {
  const hub = useHub();
  const draft = createDraftUnder('new-task', (id) =>
    hub.sessions.some(({ requests }) => requests[0]?.requestId === id),
  );
  const providers = createQuery(() => hub.client.config.providers.query());
  const agents = createQuery(() => hub.client.agent.states.query());
  const [choice, setChoice] = createStored<Choice>('last-limited-task', {});
  const [isStarting, setStarting] = createSignal(false);
  const [problem, setProblem] = createSignal<string>();
  const change = (part: Choice): void => setChoice({ ...choice(), ...part });

  const folders = (): string[] => [...hub.info().token.repositories, ''];
  const folder = (): string => folders().find((each) => each === choice().folder) ?? folders()[0] ?? '';
  const offers = createMemo((): Offer[] => [
    ...(providers.value() ?? [])
      .filter(({ keyPresent }) => keyPresent)
      .map(({ name, model, models, keyName }) => {
        const isUnsure = keyName === null && name !== providers.value()?.[0]?.name;
        return { name, spec: { provider: name, model }, models, isUnsure };
      }),
    ...(agents.value() ?? [])
      .filter(({ state }) => state === 'ready')
      .map(({ name, command }) => ({ name, spec: { acp: { command } } })),
  ]);
  const offer = (): Offer | undefined =>
    offers().find(({ name }) => name === choice().agent) ?? offers().find(({ isUnsure }) => !isUnsure);
  const model = (): string =>
    (choice().agent === offer()?.name ? choice().model : undefined) ?? offer()?.spec.model ?? '';

  function blocked(): string | false {
    if (isStarting()) return 'Starting';
    if (!/\S/.test(draft.text())) return 'Describe the task first';
    return hub.offline() || (!offer() && NOTHING_READY);
  }

  async function start(then: 'open' | 'stay'): Promise<void> {
    if (blocked()) return;
    setStarting(true);
    setProblem(undefined);
    const place = folder() ? { workspace: folder(), checkout: !choice().inPlace } : {};
    const spec = { ...offer()?.spec, model: model().trim() || undefined, ...place };
    try {
      await draft.send(async (message) => {
        const content = contentToSend(hub, message);
        const { id } = await hub.client.task.start.mutate({ content, spec, requestId: message.requestId });
        if (then === 'open') navigate(sessionHref(id));
      });
    } catch (error) {
      setProblem(asSentence(describeFailure(error)));
    }
    setStarting(false);
  }

  return (
    <section class="start" aria-label="New task">
      <label class="start-question" for={TASK_FIELD_ID}>
        What should be done?
      </label>
      <TaskField draft={draft} folder="" onStart={start}>
        <div class="composer-send row">
          <Button variant="primary" size="sm" blocked={blocked()} onClick={() => start('open')}>
            <ArrowUp />
            Start
          </Button>
        </div>
      </TaskField>
      <details>
        <summary class="start-summary muted small">
          {folder() || 'A fresh folder'} · {model() || (offer()?.name ?? 'No agent')}
        </summary>
        <div class="start-section stack">
          <SelectField
            label="Folder"
            hint="An admin lists the folders in which this token may start tasks."
            options={folders()}
            describe={(path) => path || 'A fresh, empty folder'}
            value={folder()}
            onValue={(path) => change({ folder: path })}
          />
          <Show when={folder()}>
            <CheckField checked={!choice().inPlace} onChecked={(isOn) => change({ inPlace: !isOn })}>
              Work in a checkout of its own
            </CheckField>
          </Show>
          <div class="field-pair">
            <SelectField
              label="Agent"
              options={[...(offer() ? [] : ['']), ...offers().map(({ name }) => name)]}
              describe={(name) => name || 'Choose one'}
              value={offer()?.name ?? ''}
              onValue={(agent) => change({ agent, model: undefined })}
            />
            <TextField
              label="Model"
              suggestions={offer()?.models}
              value={model()}
              onValue={(name) => change({ agent: offer()?.name, model: name })}
            />
          </div>
        </div>
      </details>
      <Show when={providers.value() && agents.value() && !offer()}>
        <NoticeBox tone="attention">{NOTHING_READY}</NoticeBox>
      </Show>
      <Show when={problem()}>
        <NoticeBox tone="failed" role="alert">
          {problem()}
        </NoticeBox>
      </Show>
    </section>
  );
}
