import type { InputPart } from './content.ts';

/** What a person typed, which comes first in a message, and the parts attached to it. */
export function textOfMessage(content: InputPart[]): { text: string; attachments: InputPart[] } {
  const [first, ...rest] = content;
  const isTyped = first?.type === 'text' && first.modality === 'text';
  return isTyped ? { text: first.raw, attachments: rest } : { text: '', attachments: content };
}
