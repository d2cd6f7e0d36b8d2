import { type Accessor, createEffect, createMemo, createSignal, untrack } from 'solid-js';
import type { ConfigFile } from '../../protocol/launch-config.ts';
import { errorCode } from '../../router/client/core.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { readStored, writeStored } from '../hub/stored.ts';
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
  merge: () => void;
  discard: () => void;
};

function storedName({ kind, id }: FileRef): string {
  return `config:${kind}:${id}`;
}

/** One file being edited. Unsaved text stays in the browser through navigation, reloads and conflicts. */
export function createEdit(ref: FileRef): Edit {
  const { client } = useHub();
  const [working, setWorking] = createSignal(readStored<Working>(storedName(ref)));
  const [saved, setSaved] = createSignal<ConfigFile | null>();
  const query = createQuery(() =>
    client.config.get
      .query(ref)
      .catch((error: unknown) => (errorCode(error) === 'NOT_FOUND' ? null : Promise.reject(error))),
  );
  const isEdited = (each: Working | undefined): boolean => each !== undefined && each.text !== toEditor(each.base.text);
  const dirty = createMemo(() => isEdited(working()));

  function put(next: Working | undefined): void {
    setWorking(next);
    writeStored(storedName(ref), isEdited(next) ? next : undefined);
  }

  function discard(): void {
    const base = saved();
    put(base ? { base, text: toEditor(base.text) } : undefined);
  }

  const conflict = createMemo(() => {
    const file = saved();
    if (!dirty() || file === undefined) return undefined;
    if (file === null) return 'deleted';
    return file.revision === working()?.base.revision ? undefined : 'changed';
  });

  createEffect(() => setSaved(query.value()));
  // Without an edit to protect, the editor follows the hub.
  createEffect(() => {
    if (saved() !== undefined && !dirty() && saved()?.revision !== untrack(working)?.base.revision) untrack(discard);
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
      const base = working()?.base;
      if (base) put({ base, text });
    },
    dirty,
    conflict,
    async save() {
      const revision = conflict() === 'deleted' ? null : (working()?.base.revision ?? null);
      try {
        const base = await client.config.save.mutate({ ...ref, text: fileText(), revision });
        setSaved(base);
        // Whatever was typed while the hub answered stays, as a new edit.
        put({ base, text: working()?.text ?? '' });
      } catch (error) {
        if (errorCode(error) !== 'CONFLICT' && errorCode(error) !== 'NOT_FOUND') throw error;
        query.reload();
      }
    },
    async saveAs(id) {
      await client.config.save.mutate({ kind: ref.kind, id, text: fileText(), revision: null });
      discard();
    },
    merge() {
      const [mine, base] = [working(), saved()];
      if (!mine || !base) return;
      put({ base, text: mergeEdits({ base: toEditor(mine.base.text), mine: mine.text, theirs: toEditor(base.text) }) });
    },
    discard,
  };
}
