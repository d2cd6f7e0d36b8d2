import { createMemo, createSignal, type JSX, onMount, Show } from 'solid-js';
import type { RequestDelivery } from '../../protocol/requests.ts';
import type { Session } from '../../protocol/session.ts';
import type { Cost } from '../../protocol/worker-data.ts';
import { usePanel } from '../context/panel.ts';
import { May } from '../hub/May.tsx';
import { autofocus } from '../ui/autofocus.ts';
import { Button } from '../ui/Button.tsx';
import { type ChoiceCursor, Choices, createChoiceCursor, type ListChoice } from '../ui/Choices.tsx';
import { isComposing, isShortcut, shortcutLabel } from '../ui/keys.ts';
import { attempt } from '../ui/Toasts.tsx';
import { AttachMenu, attachFiles, attachPasted } from './Attachments.tsx';
import { CompletionList } from './CompletionList.tsx';
import { createCompletion } from './completion.ts';
import { DraftBox } from './DraftBox.tsx';
import type { Draft, OutgoingMessage } from './draft.ts';
import { createFileDrop } from './file-drop.ts';
import { McpSelector } from './McpSelector.tsx';
import { contentToSend } from './outgoing.ts';
import { createRecall } from './recall.ts';
import type { RunControls } from './run-controls.ts';
import { AgentModeSelector, ConfirmSelector, ModelSelector } from './Selectors.tsx';
import { SendButtons } from './SendButtons.tsx';
import { UsageLine } from './UsageLine.tsx';
import './composer.css';

export function Composer(props: {
  session: Session;
  draft: Draft;
  controls: RunControls;
  usage: Cost | null;
  onChangeSpec?: () => void;
}): JSX.Element {
  const { hub, phone } = usePanel();
  const { session, draft, controls } = props;
  const [commanding, setCommanding] = createSignal(false);
  const [prefix, setPrefix] = createSignal('');
  const running = createMemo(() => session.status === 'working' || session.activeRunId !== null);
  const dropping = createFileDrop((files) => attachFiles(draft, files));
  let input: HTMLTextAreaElement | undefined;

  const matches = createMemo(() =>
    controls.commands().filter((command) => command.label.toLowerCase().startsWith(prefix().trim().toLowerCase())),
  );
  const cursor = createChoiceCursor(matches, prefix);
  const completion = createCompletion({
    input: () => input,
    text: () => (commanding() ? '' : draft.text()),
    findFiles: (query) => hub.client.task.files.query({ id: session.id, query }),
    commands: controls.slashCommands,
    onCommand: controls.model.ask,
  });
  const recall = createRecall(draft, () => hub.client.task.messages.query({ id: session.id }));
  const listCursor = (): ChoiceCursor => (commanding() ? cursor : completion.cursor);
  const inCommandMode = (): string | false => commanding() && 'Switch to Message mode to change this';

  function submitBlocked(): string | false {
    if (commanding()) return cursor.current() ? (cursor.current()?.blocked ?? false) : 'No command starts like that';
    if (draft.isSending()) return 'Sending';
    return hub.offline() || (!/\S/.test(draft.text()) && draft.attachments().length === 0 && 'Write a message first');
  }

  async function deliver(message: OutgoingMessage, delivery: RequestDelivery): Promise<void> {
    const content = contentToSend(hub, message);
    await hub.client.session.send.mutate({ id: session.id, requestId: message.requestId, content, delivery });
  }

  function runCommand(command: ListChoice | undefined): void {
    if (!command || command.blocked) return;
    command.run();
    setPrefix('');
    setCommanding(false);
  }

  async function submit(delivery: RequestDelivery): Promise<void> {
    input?.focus();
    if (submitBlocked()) return;
    if (commanding()) return runCommand(cursor.current());
    controls.showLatest();
    await attempt(
      'send',
      draft.send((message) => deliver(message, delivery)),
    );
  }

  function switchMode(): void {
    setCommanding(!commanding());
    input?.focus();
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (isComposing(event) || completion.onKeyDown(event)) return;
    if (event.key === 'Enter') {
      // A phone's keyboard has no Shift+Enter, so there Enter is a new line.
      const newLine = event.shiftKey || (phone() && !event.ctrlKey && !event.metaKey);
      if (newLine && !event.altKey && !commanding()) return;
      event.preventDefault();
      if (event.altKey) switchMode();
      else if (!isShortcut(event, 'enter')) void submit('queue');
      // The same keys approve a call, and may still be down when the focus comes back from it.
      else if (!event.repeat) void submit(running() ? 'steer' : 'queue');
    } else if (commanding()) {
      const name = cursor.current()?.label;
      if (event.key === 'Escape') switchMode();
      else if (event.key === 'Tab' && !event.shiftKey && name && name !== prefix()) {
        event.preventDefault();
        setPrefix(name);
      } else cursor.onArrow(event);
    } else recall(event);
  }

  function onInput(text: string): void {
    (commanding() ? setPrefix : draft.setText)(text);
    completion.look();
  }

  function placeholder(): string {
    if (commanding()) return phone() ? 'Type a command' : 'Type a command. Tab completes it, Enter runs it.';
    if (!running()) return phone() ? 'Message the agent' : 'Message the agent. @ finds files, / lists commands.';
    return phone() ? 'Queue a message, or steer' : `Enter queues a message, ${shortcutLabel('Enter')} steers this run`;
  }

  onMount(() => phone() || autofocus(input));

  return (
    <section class="composer" aria-label="Composer">
      <Show when={commanding()}>
        <div class="composer-commands menu">
          <Show when={matches().length > 0} fallback={<p class="menu-label">No command starts like that.</p>}>
            <Choices label="Commands" cursor={cursor} onPick={runCommand} />
          </Show>
        </div>
      </Show>
      <CompletionList completion={completion} />
      <div class="composer-head row muted small">
        <Button
          class="mode-badge"
          variant="ghost"
          tip="Switch mode (Alt+Enter)"
          aria-label={commanding() ? 'Mode: Command' : 'Mode: Message'}
          data-commanding={commanding() || undefined}
          onClick={switchMode}
        >
          {commanding() ? 'Command' : 'Message'}
        </Button>
        <AgentModeSelector model={controls.model} blocked={inCommandMode()} />
        <UsageLine session={session} usage={props.usage} />
      </div>
      <DraftBox
        draft={draft}
        dropping={dropping()}
        field={
          <textarea
            ref={input}
            rows={1}
            aria-label={commanding() ? 'Command' : 'Message'}
            aria-controls={listCursor().choices().length > 0 ? listCursor().listId : undefined}
            aria-activedescendant={listCursor().currentId()}
            placeholder={placeholder()}
            value={commanding() ? prefix() : draft.text()}
            onInput={({ currentTarget }) => onInput(currentTarget.value)}
            onKeyUp={completion.onKeyUp}
            onClick={completion.look}
            onBlur={completion.close}
            onKeyDown={onKeyDown}
            onPaste={(event) => attachPasted(draft, event)}
          />
        }
      >
        <div class="composer-tools row">
          <AttachMenu draft={draft} blocked={inCommandMode()} />
          <ConfirmSelector session={session} blocked={inCommandMode()} />
          <ModelSelector model={controls.model} onChangeSpec={props.onChangeSpec} blocked={inCommandMode()} />
          <May scope="admin">
            <McpSelector session={session} blocked={inCommandMode()} />
          </May>
          <SendButtons
            session={session}
            running={running() && !commanding()}
            blocked={submitBlocked()}
            cancel={controls.cancel()}
            onSend={submit}
          />
        </div>
      </DraftBox>
    </section>
  );
}
