import FileIcon from 'lucide-solid/icons/file';
import Folder from 'lucide-solid/icons/folder';
import { type Accessor, createEffect, createMemo, createSignal, on } from 'solid-js';
import { createQuery } from '../hub/query.ts';
import { type ChoiceCursor, createChoiceCursor, type ListChoice } from '../ui/Choices.tsx';
import { mention, type Trigger, triggerAt } from './trigger.ts';

/** One with a `run` acts at once. Any other is written into the message, for the agent to expand. */
export type OfferedCommand = Omit<ListChoice, 'run'> & { run?: () => void; hint?: string };

export type CompletionSource = {
  input: () => HTMLTextAreaElement | undefined;
  text: Accessor<string>;
  findFiles: (query: string) => Promise<string[]>;
  /** Each is labelled `/name`. */
  commands?: Accessor<OfferedCommand[]>;
  /** Called as a command is begun. */
  onCommand?: () => void;
};

export type Completion = {
  /** What is being completed at the caret, if anything. */
  trigger: Accessor<Trigger | undefined>;
  cursor: ChoiceCursor;
  /** Why the list is empty. */
  absence: Accessor<string>;
  /** Call it whenever the text or the caret may have moved. */
  look: () => void;
  close: () => void;
  onKeyUp: (event: KeyboardEvent) => void;
  /** True if the list took the key. */
  onKeyDown: (event: KeyboardEvent) => boolean;
};

/** `/` at the start of a message lists commands, and `@` at the start of a word finds files. */
export function createCompletion(source: CompletionSource): Completion {
  const [caret, setCaret] = createSignal<number>();
  const [dismissedAt, setDismissedAt] = createSignal<number>();
  const found = createMemo(() => triggerAt(source.text(), caret() ?? 0));
  const trigger = createMemo(() => {
    const isOffered = found()?.kind === 'file' || source.commands !== undefined;
    return isOffered && found()?.start !== dismissedAt() ? found() : undefined;
  });
  const kind = createMemo(() => trigger()?.kind);
  const query = createMemo(() => trigger()?.query ?? '');
  createEffect(() => found() || setDismissedAt(undefined));
  createEffect(on(kind, (begun) => begun === 'command' && source.onCommand?.()));

  const files = createQuery(() => {
    const asked = query();
    return kind() === 'file' ? source.findFiles(asked).then((paths) => ({ asked, paths })) : undefined;
  });

  function look(): void {
    const input = source.input();
    setCaret(input && input.selectionStart === input.selectionEnd ? input.selectionStart : undefined);
  }

  function replaceWith(words: string): void {
    const [input, at] = [source.input(), trigger()];
    if (!input || !at) return;
    input.setRangeText(words, at.start, at.end, 'end');
    input.dispatchEvent(new InputEvent('input', { bubbles: true }));
  }

  function fileChoice(path: string): ListChoice {
    const [, folder = '', name = ''] = /^(.*\/)?(.+)$/s.exec(path) ?? [];
    const icon = path.endsWith('/') ? Folder : FileIcon;
    return { label: path, face: () => name, detail: folder, icon, run: () => replaceWith(`${mention(path)} `) };
  }

  function commandChoice({ run, hint, ...command }: OfferedCommand): ListChoice {
    return {
      ...command,
      face: () => [command.label, hint].filter(Boolean).join(' '),
      run() {
        replaceWith(run ? '' : `${command.label} `);
        run?.();
      },
    };
  }

  const choices = createMemo((): ListChoice[] => {
    if (kind() === 'file') return files.error() ? [] : (files.value()?.paths.map(fileChoice) ?? []);
    if (!kind()) return [];
    const typed = query().toLowerCase();
    const place = ({ label }: OfferedCommand): number => label.toLowerCase().indexOf(typed, 1);
    const matching = source.commands?.().filter((command) => place(command) > 0) ?? [];
    const inOrder = typed ? matching.sort((a, b) => place(a) - place(b) || a.label.length - b.label.length) : matching;
    return inOrder.map(commandChoice);
  });
  /** What the choices are for, which for files lags behind the typing. */
  const listed = createMemo(() => `${kind()} ${kind() === 'file' ? files.value()?.asked : query()}`);
  const cursor = createChoiceCursor(choices, listed);

  // A key that comes before the answer is meant for what was typed, not for the list of a moment ago.
  const isAwaited = (): boolean => kind() === 'file' && !files.error() && files.value()?.asked !== query();
  let awaitedPick: string | undefined;
  createEffect(() => {
    if (isAwaited()) return;
    if (awaitedPick === query()) choices()[0]?.run();
    awaitedPick = undefined;
  });

  return {
    trigger,
    cursor,
    absence() {
      if (kind() === 'command') return 'No command has that name. The message is sent as it is.';
      return files.error() ?? (isAwaited() ? 'Looking for files…' : 'No file matches.');
    },
    look,
    close: () => void setCaret(undefined),
    onKeyUp: ({ key }) => void (/^(ArrowLeft|ArrowRight|Home|End)$/.test(key) && look()),
    onKeyDown(event) {
      if (!trigger() || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return false;
      const picks = event.key === 'Enter' || event.key === 'Tab';
      const choice = cursor.current();
      if (event.key === 'Escape') setDismissedAt(trigger()?.start);
      else if (picks && isAwaited()) awaitedPick = query();
      else if (picks && choice) choice.blocked || choice.run();
      else if (choices().length > 0 && /^Arrow(Up|Down)$/.test(event.key)) cursor.onArrow(event);
      else return false;
      event.preventDefault();
      return true;
    },
  };
}
