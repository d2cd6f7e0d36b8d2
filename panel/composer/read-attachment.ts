import type { InputPart } from '../../protocol/content.ts';

export type Attachment = { name: string; part: InputPart };

export const MAX_ATTACHMENTS = 16;
const MIB = 1024 * 1024;
const MAX_IMAGE_MIB = 10;
const MAX_TEXT_MIB = 1;
/** The formats that model providers take. */
const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

function readDataUrl(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** No upload exists on the wire: an image travels as a data URL, and a text file as a text part under its name. */
export async function readAttachment(file: File): Promise<Attachment> {
  const { name } = file;
  if (file.size === 0) throw new Error('it is empty.');
  if (IMAGE_TYPES.includes(file.type)) {
    if (file.size > MAX_IMAGE_MIB * MIB) throw new Error(`an image may be at most ${MAX_IMAGE_MIB} MiB.`);
    return { name, part: { type: 'external_ref', modality: 'image', raw: await readDataUrl(file) } };
  }
  if (file.size > MAX_TEXT_MIB * MIB) {
    throw new Error(`a text file may be at most ${MAX_TEXT_MIB} MiB. Put it in the workspace and name it instead.`);
  }
  const text = await file.text();
  if (/[\0\uFFFD]/.test(text)) throw new Error('it is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image.');
  return { name, part: { type: 'text', modality: 'text', raw: `File: ${name}\n\n${text}` } };
}

/** The attachment that a part of a sent message was made from. */
export function attachmentFrom(part: InputPart): Attachment {
  const file = part.type === 'text' ? /^File: (.{1,255})\n/.exec(part.raw)?.[1] : undefined;
  const link = part.type === 'external_ref' && !part.raw.startsWith('data:') ? part.raw : undefined;
  return { name: file ?? link ?? `Attached ${part.modality}`, part };
}
