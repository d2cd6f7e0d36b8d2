import { del, get, set } from 'idb-keyval';
import { type Accessor, batch, createEffect, createSignal, onCleanup, untrack } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { sessionKey } from '../hub/session-status.ts';
import { readStored, storageKey, writeStored } from '../hub/stored.ts';
import type { Attachment } from './read-attachment.ts';

export type Message = { text: string; attachments: Attachment[] };
type Sent = Message & { requestId: string };

export type Draft = {
  text: Accessor<string>;
  setText: (text: string) => void;
  attachments: Accessor<Attachment[]>;
  setAttachments: (attachments: Attachment[]) => void;
  /**
   * `deliver` gives the request's id once the hub has accepted the message. The message then leaves the draft, and is
   * held until the worker admits or rejects it.
   */
  send: (deliver: (message: Message) => Promise<string>) => Promise<void>;
};

/** What may be too large for localStorage. The text is there instead, since a closing page can only write to that. */
type Bulk = { attachments: Attachment[]; sent: Sent[] };

/** `bulk` travels with the text, so that no tab sees a rejected message both back in the text and still held. */
type Shared = { text: string; bulk?: Bulk };

const SAVE_AFTER_MS = 300;
const MAX_HELD_MESSAGES = 8;

/** Where the browser refuses storage, a draft lasts as long as the page. */
function ignoreStorageFailure(): undefined {}

/** A deleted session's composer may outlive `forgetDraft` for a moment, and must not store its draft again. */
const forgotten = new Set<string>();

export function forgetDraft(key: string): void {
  forgotten.add(key);
  writeStored(`draft:${key}`, undefined);
  writeStored(`model:${key}`, undefined);
  del(storageKey(`draft:${key}`)).catch(ignoreStorageFailure);
}

/**
 * A session's unsent message, the same in every tab. It survives a reload, and a message that the worker rejects
 * comes back into it.
 */
export function createDraft(session: Session): Draft {
  const key = sessionKey(session);
  const name = `draft:${key}`;
  const [text, setText] = createSignal(readStored<string>(name) ?? '');
  const [bulk, setBulk] = createSignal<Bulk>({ attachments: [], sent: [] });
  let others: BroadcastChannel | undefined = new BroadcastChannel(storageKey(name));
  let unsaved: ReturnType<typeof setTimeout> | undefined;
  let sending: Promise<unknown> = Promise.resolve();
  let heardBulk = false;

  function storeBulk(patch: Partial<Bulk>): Bulk {
    const next = setBulk((before) => ({ ...before, ...patch }));
    const empty = next.attachments.length + next.sent.length === 0;
    (empty || forgotten.has(key) ? del(storageKey(name)) : set(storageKey(name), next)).catch(ignoreStorageFailure);
    return next;
  }

  function save(patch?: Partial<Bulk>): void {
    clearTimeout(unsaved);
    unsaved = undefined;
    const shared: Shared = { text: untrack(text), bulk: patch && storeBulk(patch) };
    if (!forgotten.has(key)) writeStored(name, shared.text || undefined);
    others?.postMessage(shared);
  }

  others.onmessage = ({ data }: MessageEvent<Shared>) =>
    batch(() => {
      // What is being typed here is newer.
      if (unsaved === undefined) setText(data.text);
      if (data.bulk) setBulk(data.bulk);
      heardBulk ||= data.bulk !== undefined;
    });

  get<Bulk>(storageKey(name)).then((saved) => {
    if (!saved || heardBulk) return;
    storeBulk({ attachments: [...saved.attachments, ...bulk().attachments], sent: [...saved.sent, ...bulk().sent] });
  }, ignoreStorageFailure);

  createEffect(() => {
    const stateOf = (sent: Sent): string | undefined =>
      session.requests.find((request) => request.requestId === sent.requestId)?.state;
    const { attachments, sent } = bulk();
    const rejected = sent.filter((each) => stateOf(each) === 'rejected');
    const open = sent.filter((each) => stateOf(each) !== 'rejected' && stateOf(each) !== 'admitted');
    if (rejected.length > 0) {
      setText((typed) => [...rejected.map((each) => each.text), typed].filter(Boolean).join('\n\n'));
      save({ sent: open, attachments: [...rejected.flatMap((each) => each.attachments), ...attachments] });
    } else if (open.length < sent.length) storeBulk({ sent: open });
  });

  function handOver(sent: Sent): void {
    const wasSent = ({ part }: Attachment): boolean => sent.attachments.some((each) => each.part.raw === part.raw);
    // Whatever was typed while the hub answered stays.
    if (text().startsWith(sent.text)) setText(text().slice(sent.text.length));
    save({
      attachments: bulk().attachments.filter((each) => !wasSent(each)),
      sent: [...bulk().sent, sent].slice(-MAX_HELD_MESSAGES),
    });
  }

  const flush = (): void => void (unsaved !== undefined && save());
  window.addEventListener('pagehide', flush);
  onCleanup(() => {
    window.removeEventListener('pagehide', flush);
    flush();
    // The reader may be back at this session, with another composer, before the hub has answered.
    void sending.then(() => {
      others?.close();
      others = undefined;
    });
  });

  return {
    text,
    setText(next) {
      setText(next);
      unsaved ??= setTimeout(() => save(), SAVE_AFTER_MS);
    },
    attachments: () => bulk().attachments,
    setAttachments: (attachments) => save({ attachments }),
    send(deliver) {
      const message = { text: text(), attachments: bulk().attachments };
      const done = deliver(message).then((requestId) => batch(() => handOver({ requestId, ...message })));
      sending = Promise.allSettled([done]);
      return done;
    },
  };
}
