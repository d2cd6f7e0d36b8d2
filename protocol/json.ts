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

/** For a value that is known not to be too deep. */
export function holdsRounded(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return mayBeRounded(value);
  return (Array.isArray(value) ? value : Object.values(value)).some(holdsRounded);
}

/** Deeper values are refused at every boundary: serialising or drawing them would overflow a stack. */
export const MAX_JSON_DEPTH = 64;

export function isTooDeep(value: unknown, allowed: number = MAX_JSON_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (allowed === 0) return true;
  if (Array.isArray(value)) return value.some((member) => isTooDeep(member, allowed - 1));
  for (const key in value) {
    if (isTooDeep((value as JsonObject)[key], allowed - 1)) return true;
  }
  return false;
}
