export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** For reading a peer's data leniently: anything that is not an object reads as empty. */
export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function asString(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function asArray(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** `undefined` for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** As `parseJson`, but an integer that a double would round, such as a 64-bit id, keeps its digits in a string. */
export function parseJsonExactly(text: string): unknown {
  if (!/\d{16}/.test(text)) return parseJson(text);
  const keepDigits = (_key: string, value: unknown, { source = '' }: { source?: string } = {}): unknown =>
    typeof value === 'number' && /^-?\d{16,}$/.test(source) && `${value}` !== source ? source : value;
  try {
    return JSON.parse(text, keepDigits);
  } catch {
    return undefined;
  }
}

/** Whether parsing may have changed its digits. */
export function mayBeRounded(value: unknown): value is number {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

/** Deeper values are refused at every boundary: serialising or drawing them would overflow a stack. */
export const MAX_JSON_DEPTH = 64;

/** What is wrong with a parsed value, found in one walk. Depth outranks a number that may be rounded. */
export function flawOf(value: unknown, allowed: number = MAX_JSON_DEPTH): 'too-deep' | 'rounded' | null {
  if (typeof value !== 'object' || value === null) return mayBeRounded(value) ? 'rounded' : null;
  if (allowed === 0) return 'too-deep';
  let found: 'rounded' | null = null;
  if (Array.isArray(value)) {
    for (const member of value) {
      const flaw = flawOf(member, allowed - 1);
      if (flaw === 'too-deep') return flaw;
      found ??= flaw;
    }
    return found;
  }
  // Every event comes through here, and `Object.values` would make an array for each of its objects.
  for (const key in value) {
    const flaw = flawOf((value as JsonObject)[key], allowed - 1);
    if (flaw === 'too-deep') return flaw;
    found ??= flaw;
  }
  return found;
}

export function isTooDeep(value: unknown, allowed: number = MAX_JSON_DEPTH): boolean {
  return flawOf(value, allowed) === 'too-deep';
}
