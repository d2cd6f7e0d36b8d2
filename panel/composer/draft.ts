import { del, get, set } from 'idb-keyval';
import { type Accessor, batch, createEffect, createSignal, onCleanup, untrack } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { readStored, storageKey, writeStored } from '../hub/stored.ts';
import { sessionKey } from '../sessions/status.ts';
import type { Attachment } from './read-attachment.ts';

export type Message = { text: string; attachments: Attachment[] };
type Sent = Message & { requestId: string };

export type Draft = {
  text: Accessor<string>;
  setText: (text: string) => void;
  attachments: Accessor<Attachment[]>;
  setAttachments: (attachments: Attachment[]) => void;
  /** Takes a message that the hub accepted out of the draft, and holds it until the worker admits or rejects it. */
  handOver: (sent: Sent) => void;
};

/** What may be too large for localStorage. The text is there instead, since a closing page can only write to that. */
type Bulk = { attachments: Attachment[]; sent: Sent[] };

const SAVE_AFTER_MS = 300;
const MAX_HELD_MESSAGES = 8;

/** Where the browser refuses storage, a draft lasts as long as the page. */
function ignoreStorageFailure(): undefined {}

export function forgetDraft(key: string): void {
  writeStored(`draft:${key}`, undefined);
  writeStored(`model:${key}`, undefined);
  del(storageKey(`draft:${key}`)).catch(ignoreStorageFailure);
}

function createDraftText(name: string): [Accessor<string>, (text: string) => void] {
  const [text, setText] = createSignal(readStored<string>(name) ?? '');
  let timer: ReturnType<typeof setTimeout> | undefined;
  function save(): void {
    if (timer === undefined) return;
    clearTimeout(timer);
    timer = undefined;
    writeStored(name, text() || undefined);
  }
  window.addEventListener('pagehide', save);
  onCleanup(() => {
    window.removeEventListener('pagehide', save);
    save();
  });
  return [
    text,
    (next) => {
      setText(next);
      timer ??= setTimeout(save, SAVE_AFTER_MS);
    },
  ];
}

/** A session's unsent message. It survives a reload, and a message that the worker rejects comes back into it. */
export function createDraft(session: Session): Draft {
  const name = `draft:${sessionKey(session)}`;
  const [text, setText] = createDraftText(name);
  const [bulk, setBulk] = createSignal<Bulk>({ attachments: [], sent: [] });

  function change(patch: Partial<Bulk>): void {
    const next = setBulk((before) => ({ ...before, ...patch }));
    const empty = next.attachments.length + next.sent.length === 0;
    (empty ? del(storageKey(name)) : set(storageKey(name), next)).catch(ignoreStorageFailure);
  }

  get<Bulk>(storageKey(name)).then((saved) => {
    if (!saved) return;
    change({ attachments: [...saved.attachments, ...bulk().attachments], sent: [...saved.sent, ...bulk().sent] });
  }, ignoreStorageFailure);

  createEffect(() => {
    const stateOf = (sent: Sent): string | undefined =>
      session.requests.find((request) => request.requestId === sent.requestId)?.state;
    const { attachments, sent } = bulk();
    const rejected = sent.filter((each) => stateOf(each) === 'rejected');
    const open = sent.filter((each) => stateOf(each) !== 'rejected' && stateOf(each) !== 'admitted');
    if (open.length === sent.length) return;
    if (rejected.length > 0)
      setText([...rejected.map((each) => each.text), untrack(text)].filter(Boolean).join('\n\n'));
    change({ sent: open, attachments: [...rejected.flatMap((each) => each.attachments), ...attachments] });
  });

  return {
    text,
    setText,
    attachments: () => bulk().attachments,
    setAttachments: (attachments) => change({ attachments }),
    handOver: (sent) =>
      batch(() => {
        // Whatever was typed while the hub answered stays.
        if (text().startsWith(sent.text)) setText(text().slice(sent.text.length));
        change({
          attachments: bulk().attachments.filter((each) => !sent.attachments.includes(each)),
          sent: [...bulk().sent, sent].slice(-MAX_HELD_MESSAGES),
        });
      }),
  };
}
