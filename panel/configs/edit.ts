import { type Accessor, batch, createEffect, createMemo, createSignal } from 'solid-js';
import type { ConfigFile } from '../../protocol/launch-config.ts';
import { errorCode } from '../../router/client/core.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { onStoredElsewhere, readStored, writeStored } from '../hub/stored.ts';
import { onReturn } from '../ui/on-return.ts';
import { toEditor, toFile } from './file-text.ts';
import type { FileRef } from './kinds.ts';
import { mergeEdits } from './merge.ts';

/** The editor's text, and the saved file that it started from. */
type Working = { base: ConfigFile; text: string };

export type Edit = {
  /** The file on the hub: `undefined` until known, `null` when there is none. */
  saved: Accessor<ConfigFile | null | undefined>;
  error: Accessor<string | undefined>;
  text: Accessor<string | undefined>;
  setText: (text: string) => void;
  dirty: Accessor<boolean>;
  /** What happened to the file on the hub since this edit began. */
  conflict: Accessor<'changed' | 'deleted' | undefined>;
  save: () => Promise<void>;
  /** Saves the text under another name, and drops it here. */
  saveAs: (id: string) => Promise<void>;
  /** Renames or deletes the saved file. If that has changed meanwhile, it is read again, so that a second try works. */
  withRevision: <Result>(change: (revision: string) => Promise<Result>) => Promise<Result>;
  merge: () => void;
  discard: () => void;
};

function storedName({ kind, id }: FileRef): string {
  return `config:${kind}:${id}`;
}

function unedited(base: ConfigFile | null | undefined): Working | undefined {
  return base ? { base, text: toEditor(base.text) } : undefined;
}

function isRefusedAsStale(error: unknown): boolean {
  return errorCode(error) === 'CONFLICT' || errorCode(error) === 'NOT_FOUND';
}

/** One file being edited. Unsaved text is the same in every tab, and stays through reloads and conflicts. */
export function createEdit(ref: FileRef): Edit {
  const { client } = useHub();
  const [working, setWorking] = createSignal(readStored<Working>(storedName(ref)));
  const [saved, setSaved] = createSignal<ConfigFile | null>();
  const read = (): Promise<ConfigFile | null> =>
    client.config.get
      .query(ref)
      .catch((error: unknown) => (errorCode(error) === 'NOT_FOUND' ? null : Promise.reject(error)));
  // Wrapped, so that a second "no such file" also counts as news.
  const query = createQuery(async () => ({ file: await read() }));
  onReturn(query.reload);
  const isEdited = (each: Working | undefined): boolean => each !== undefined && each.text !== toEditor(each.base.text);
  const dirty = createMemo(() => isEdited(working()));

  function put(next: Working | undefined): void {
    setWorking(next);
    writeStored(storedName(ref), isEdited(next) ? next : undefined);
  }

  const discard = (): void => put(unedited(saved()));

  const conflict = createMemo(() => {
    const file = saved();
    if (!dirty() || file === undefined) return undefined;
    if (file === null) return 'deleted';
    return file.revision === working()?.base.revision ? undefined : 'changed';
  });

  createEffect(() => setSaved(query.value()?.file));
  // Without an edit to protect, the editor follows the hub. So it does when a save arrived but its answer did not.
  createEffect(() => {
    const [file, mine] = [saved(), working()];
    if (file === undefined || file?.revision === mine?.base.revision) return;
    if (!dirty()) setWorking(unedited(file));
    else if (file && toEditor(file.text) === mine?.text) put(unedited(file));
  });

  onStoredElsewhere(storedName(ref), () => {
    const theirs = readStored<Working>(storedName(ref));
    setWorking(theirs ?? unedited(working()?.base));
    if (theirs?.base.revision !== saved()?.revision) query.reload();
  });

  function fileText(): string {
    const { text = '', base } = working() ?? {};
    return toFile(text, base?.text ?? '');
  }

  return {
    saved,
    error: query.error,
    text: () => working()?.text,
    setText(text) {
      const before = working();
      if (before && before.text !== text) put({ base: before.base, text });
    },
    dirty,
    conflict,
    async save() {
      const revision = conflict() === 'deleted' ? null : (working()?.base.revision ?? null);
      try {
        const base = await client.config.save.mutate({ ...ref, text: fileText(), revision });
        batch(() => {
          setSaved(base);
          // Whatever was typed while the hub answered stays, as a new edit.
          put({ base, text: working()?.text ?? '' });
        });
      } catch (error) {
        if (!isRefusedAsStale(error)) throw error;
        query.reload();
      }
    },
    async saveAs(id) {
      await client.config.save.mutate({ kind: ref.kind, id, text: fileText(), revision: null });
      discard();
    },
    async withRevision(change) {
      const revision = saved()?.revision ?? '';
      try {
        return await change(revision);
      } catch (error) {
        if (!isRefusedAsStale(error)) throw error;
        const file = setSaved(await read());
        if (file?.revision === revision) throw error;
        throw new Error(
          file
            ? 'this file was changed elsewhere, and has been read again. Try once more if you still want to.'
            : 'this file was renamed or deleted elsewhere.',
        );
      }
    },
    merge() {
      const [mine, base] = [working(), saved()];
      if (!mine || !base) return;
      put({ base, text: mergeEdits({ base: toEditor(mine.base.text), mine: mine.text, theirs: toEditor(base.text) }) });
    },
    discard,
  };
}
