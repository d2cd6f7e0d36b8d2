import ArrowUp from 'lucide-solid/icons/arrow-up';
import Bot from 'lucide-solid/icons/bot';
import Folder from 'lucide-solid/icons/folder';
import FolderGit from 'lucide-solid/icons/folder-git-2';
import GitBranch from 'lucide-solid/icons/git-branch';
import Plus from 'lucide-solid/icons/plus';
import X from 'lucide-solid/icons/x';
import { createEffect, createMemo, createSignal, For, type JSX, on, onCleanup, onMount, Show } from 'solid-js';
import { TRY_COUNT } from '../../protocol/tries.ts';
import { createDraftUnder } from '../composer/draft.ts';
import { usePanel } from '../context/panel.ts';
import { navigate } from '../context/route.ts';
import { describeFailure } from '../hub/failure.ts';
import { Button } from '../ui/Button.tsx';
import { shortcutLabel } from '../ui/keys.ts';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { Spinner } from '../ui/Spinner.tsx';
import { asSentence, folderName } from '../ui/words.ts';
import { type Contender, createAgents } from './agents.ts';
import { CheckoutChoice } from './CheckoutChoice.tsx';
import { FolderField } from './FolderField.tsx';
import { focusTaskField, TASK_FIELD_ID } from './focus.ts';
import { createModeChoice } from './ModeChoice.tsx';
import { createPlace } from './place.ts';
import { createSections } from './sections.tsx';
import { startTask } from './start-task.ts';
import { TaskField } from './TaskField.tsx';
import './start.css';

/** What should be done, and under it where and by whom, as it was last time. */
export function StartBox(): JSX.Element {
  const { hub, phone } = usePanel();
  const draft = createDraftUnder('new-task', (id) =>
    hub.sessions.some(({ requests }) => requests[0]?.requestId === id),
  );
  const place = createPlace();
  const agents = createAgents();
  const mode = createModeChoice();
  const { Chip, Section, ...sections } = createSections();
  const [isStarting, setStarting] = createSignal(false);
  const [problem, setProblem] = createSignal<string>();
  const isCompared = (): boolean => agents.all().length > 1;
  const isMissing = (): boolean => place.facts()?.exists === false;
  let form: HTMLFormElement | undefined;
  let isGone = false;
  onCleanup(() => {
    isGone = true;
  });

  const lacking = createMemo(() => agents.all().find(({ form }) => !form().blocked?.() && form().lacks?.()));
  // Someone who came to look at their tasks is not asked for a key until they begin another.
  const isBegun = (): boolean => hub.sessions.length === 0 || draft.text() !== '';
  const wanting = createMemo(() => (isBegun() ? lacking() : undefined));
  createEffect(on(wanting, (agent) => agent && sections.offer(agent.section)));
  onMount(() => phone() || focusTaskField());

  function blocked(): string | false {
    if (isStarting()) return 'Starting';
    if (!/\S/.test(draft.text())) return 'Describe the task first';
    return hub.offline() || (agents.all().flatMap(({ form }) => form().blocked?.() || [])[0] ?? false);
  }

  async function start(then: 'open' | 'stay'): Promise<void> {
    if (blocked()) return;
    const unready = lacking();
    if (unready) sections.open(unready.section);
    if (!form?.reportValidity()) return;
    setStarting(true);
    setProblem(undefined);
    const onWrongAgent = ({ section }: Contender): void => sections.show(section);
    try {
      await draft.send(async (message) => {
        const href = await startTask(hub, {
          message,
          place,
          agents: agents.all(),
          confirmMode: mode.value(),
          onWrongAgent,
        });
        if (then === 'open' && !isGone) navigate(href);
      });
      if (isGone) return;
      sections.close();
      agents.reset();
    } catch (error) {
      setProblem(asSentence(describeFailure(error)));
    }
    setStarting(false);
  }

  function closeSection(): void {
    sections.close();
    focusTaskField();
  }

  function whyNoTry(): string | false {
    if (agents.all().length >= TRY_COUNT.most) return `A task can have ${TRY_COUNT.most} tries`;
    return place.facts()?.whyNoCheckout !== null && 'Each try needs a checkout, so choose a git repository first';
  }

  function branchLabel(): string {
    const { inPlace, base } = place.way();
    if (place.facts()?.whyNoCheckout || (inPlace && !isCompared())) return 'In place';
    return base.trim() || (place.facts()?.repository?.branch ?? 'HEAD');
  }

  return (
    <form
      ref={form}
      class="start"
      aria-label="New task"
      noValidate
      onKeyDown={(event) => event.key === 'Escape' && !event.defaultPrevented && sections.isOpen() && closeSection()}
      onSubmit={(event) => {
        event.preventDefault();
        void start('open');
      }}
    >
      <label class="start-question" for={TASK_FIELD_ID}>
        What should be done?
      </label>
      <TaskField draft={draft} folder={place.folder().trim()} onStart={start}>
        <div class="composer-send row">
          <kbd class="start-keys">{shortcutLabel('Enter')} starts it and stays here</kbd>
          <Button type="submit" variant="primary" size="sm" blocked={blocked()}>
            {isStarting() ? <Spinner /> : <ArrowUp />}
            {isCompared() ? `Start ${agents.all().length} tries` : 'Start'}
          </Button>
        </div>
      </TaskField>
      <div class="start-chips">
        <Chip
          section="folder"
          name="Folder"
          icon={place.facts()?.repository ? FolderGit : Folder}
          isLacking={isMissing()}
        >
          {`${folderName(place.folder().trim()) || 'Fresh folder'}${isMissing() ? ' (not found)' : ''}`}
        </Chip>
        <Show when={place.facts()?.repository}>
          <Chip section="checkout" name="Checkout" icon={GitBranch}>
            {branchLabel()}
          </Chip>
        </Show>
        <For each={agents.all()}>
          {(agent, index) => (
            <Chip
              section={agent.section}
              name={isCompared() ? `Try ${index() + 1}` : 'Agent'}
              icon={Bot}
              isLacking={agent === lacking()}
            >
              {agent.label()}
            </Chip>
          )}
        </For>
        <mode.Selector />
        <Button
          variant="ghost"
          size="sm"
          tip="Give the same task to another agent or model too, and compare the results"
          blocked={whyNoTry()}
          onClick={() => sections.show(agents.add())}
        >
          <Plus />
          Add a try
        </Button>
      </div>
      <Section id="folder">
        <FolderField place={place} onDone={closeSection} />
      </Section>
      <Show when={place.facts()?.repository}>
        <Section id="checkout">
          <CheckoutChoice place={place} isRequired={isCompared()} />
        </Section>
      </Show>
      <For each={agents.all()}>
        {(agent) => (
          <Section id={agent.section}>
            <agent.Fields />
            <Show when={isCompared()}>
              <Button
                class="start-remove"
                size="sm"
                onClick={() => {
                  closeSection();
                  agents.remove(agent);
                  setProblem(undefined);
                }}
              >
                <X />
                Remove this try
              </Button>
            </Show>
          </Section>
        )}
      </For>
      <Show when={problem()}>
        <NoticeBox tone="failed" role="alert">
          {problem()}
        </NoticeBox>
      </Show>
    </form>
  );
}
