import type { InputPart } from '../../protocol/content.ts';
import { byteLength } from '../../protocol/text.ts';
import type { HubMirror } from '../hub/context.tsx';
import type { OutgoingMessage } from './draft.ts';

/** Room for the request around the content. A larger frame would cost the page its socket. */
const ENVELOPE_BYTES = 4096;

/** Throws if the hub would not take it. */
export function contentToSend(hub: HubMirror, message: OutgoingMessage): InputPart[] {
  const typed: InputPart[] = /\S/.test(message.text) ? [{ type: 'text', modality: 'text', raw: message.text }] : [];
  const content = [...typed, ...message.attachments.map((attachment) => attachment.part)];
  const limit = hub.info().limits.maxMessageBytes;
  if (byteLength(JSON.stringify(content)) + ENVELOPE_BYTES <= limit) return content;
  throw new Error(`the message is larger than this hub’s limit of ${limit.toLocaleString('en')} bytes.`);
}
