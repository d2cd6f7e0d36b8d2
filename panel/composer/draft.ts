import { del, get, set } from 'idb-keyval';
import { type Accessor, batch, createEffect, createSignal, onCleanup, untrack } from 'solid-js';
import type { InputPart } from '../../protocol/content.ts';
import { textOfMessage } from '../../protocol/message-text.ts';
import type { Session } from '../../protocol/session.ts';
import { sessionKey } from '../hub/session-status.ts';
import { readStored, storageKey, writeStored } from '../hub/stored.ts';
import { type Attachment, attachmentFrom } from './read-attachment.ts';
import { newRequestId } from './request-id.ts';

export type OutgoingMessage = { requestId: string; text: string; attachments: Attachment[] };

export type Draft = {
  text: Accessor<string>;
  setText: (text: string) => void;
  attachments: Accessor<Attachment[]>;
  setAttachments: (attachments: Attachment[]) => void;
  /** Puts a message back, ahead of whatever is there. */
  restore: (content: InputPart[]) => void;
  /** The message leaves the draft once the hub has it. Sent again unchanged, it has the same id and runs once. */
  send: (deliver: (message: OutgoingMessage) => Promise<unknown>) => Promise<void>;
  /** Until the message leaves the draft, which may be before the hub's answer, or its sending fails. */
  isSending: Accessor<boolean>;
};

/** What may be too large for localStorage. The text is there instead, since a closing page can only write to that. */
type Bulk = { attachments: Attachment[]; unconfirmed?: OutgoingMessage };

/** `bulk` travels with the text, so that no tab sees a sent message gone from one and still in the other. */
type Shared = { text: string; bulk?: Bulk };

const SAVE_AFTER_MS = 300;

/** Where the browser refuses storage, a draft lasts as long as the page. */
function ignoreStorageFailure(): undefined {}

/** A deleted session's composer may outlive `forgetDraft` for a moment, and must not store its draft again. */
const forgotten = new Set<string>();

export function forgetDraft(key: string): void {
  forgotten.add(key);
  writeStored(`draft:${key}`, undefined);
  del(storageKey(`draft:${key}`)).catch(ignoreStorageFailure);
}

function isSameMessage(first: OutgoingMessage, second: OutgoingMessage): boolean {
  const parts = ({ text, attachments }: OutgoingMessage): string => JSON.stringify([text, attachments]);
  return parts(first) === parts(second);
}

/** A session's unsent message, the same in every tab. It survives a reload. */
export function createDraft(session: Session): Draft {
  return createDraftUnder(sessionKey(session), (id) => session.requests.some(({ requestId }) => requestId === id));
}

/** `hubHas` says whether the hub lists a request, and is tracked. */
export function createDraftUnder(key: string, hubHas: (requestId: string) => boolean): Draft {
  const name = `draft:${key}`;
  const [text, setText] = createSignal(readStored<string>(name) ?? '');
  const [bulk, setBulk] = createSignal<Bulk>({ attachments: [] });
  const [awaited, setAwaited] = createSignal<string | null>(null);
  let others: BroadcastChannel | undefined = new BroadcastChannel(storageKey(name));
  let unsaved: ReturnType<typeof setTimeout> | undefined;
  let sending: Promise<unknown> = Promise.resolve();
  let heardBulk = false;

  function storeBulk(patch: Partial<Bulk>): Bulk {
    const next = setBulk((before) => ({ ...before, ...patch }));
    const empty = next.attachments.length === 0 && !next.unconfirmed;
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
    const { attachments, unconfirmed = saved.unconfirmed } = bulk();
    storeBulk({ attachments: [...saved.attachments, ...attachments], unconfirmed });
  }, ignoreStorageFailure);

  // The hub's list confirms a message whose answer was lost with the link.
  createEffect(() => {
    const { unconfirmed } = bulk();
    if (unconfirmed && hubHas(unconfirmed.requestId)) untrack(() => handOver(unconfirmed));
  });

  function handOver(sent: OutgoingMessage): void {
    if (bulk().unconfirmed?.requestId !== sent.requestId) return;
    const wasSent = ({ part }: Attachment): boolean => sent.attachments.some((each) => each.part.raw === part.raw);
    // Whatever was typed while the hub answered stays.
    if (text().startsWith(sent.text)) setText(text().slice(sent.text.length));
    save({ attachments: bulk().attachments.filter((each) => !wasSent(each)), unconfirmed: undefined });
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
      // The same words, typed afresh, are another message.
      if (next === '' && bulk().unconfirmed?.text) save({ unconfirmed: undefined });
      unsaved ??= setTimeout(() => save(), SAVE_AFTER_MS);
    },
    attachments: () => bulk().attachments,
    setAttachments: (attachments) => save({ attachments }),
    restore(content) {
      const message = textOfMessage(content);
      setText((typed) => [message.text, typed].filter(Boolean).join('\n\n'));
      save({ attachments: [...message.attachments.map(attachmentFrom), ...bulk().attachments] });
    },
    send(deliver) {
      const { attachments, unconfirmed } = bulk();
      const fresh = { requestId: newRequestId(), text: text(), attachments };
      const message = unconfirmed && isSameMessage(unconfirmed, fresh) ? unconfirmed : fresh;
      save({ unconfirmed: message });
      setAwaited(message.requestId);
      const done = deliver(message)
        .then(() => batch(() => handOver(message)))
        .finally(() => setAwaited((id) => (id === message.requestId ? null : id)));
      sending = Promise.allSettled([done]);
      return done;
    },
    isSending: () => awaited() === bulk().unconfirmed?.requestId,
  };
}
