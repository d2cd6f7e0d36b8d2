const encoder = new TextEncoder();

export function byteLength(text: string): number {
  return encoder.encode(text).length;
}

/** The longest prefix that fits in `maxBytes` of UTF-8, never splitting a character. */
export function clipBytes(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes) return text;
  return text.slice(0, encoder.encodeInto(text, new Uint8Array(maxBytes)).read);
}

const HIDDEN = /[^\P{C}\n\t]|[\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]|[^\P{Zs} ]/gu;

/** Spells out control, invisible and direction-changing characters, so that a person reads what will run. */
export function revealHidden(text: string): string {
  return text.replace(HIDDEN, (char) => `⟨U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}⟩`);
}

/** Writes the same characters as escapes. They can stand only inside a string, so the JSON's value stays the same. */
export function escapeHiddenInJson(json: string): string {
  const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return json.replace(HIDDEN, (char) => char.split('').map(escapeUnit).join(''));
}

/** The pattern starts only at the first of a row of slashes, which keeps a long row in the middle cheap. */
export function withoutEndSlashes(text: string): string {
  return text.replace(/(?<!\/)\/+$/, '');
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
