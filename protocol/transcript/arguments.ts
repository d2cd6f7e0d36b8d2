import { isObject } from '../json.ts';

/** Arguments with more characters and members than this are never compared, and so never match. */
const COMPARISON_BUDGET = 64 * 1024;
const COMPARISON_DEPTH = 32;

/** Whether the worker cut or replaced these arguments for display. */
export function isShortened(value: unknown): boolean {
  return isObject(value) && (value.display_omitted === true || value.display_truncated === true);
}

/** Equal for equal values whatever their key order; `null` for a value that cannot be compared. */
export function fingerprint(value: unknown): string | null {
  let budget = COMPARISON_BUDGET;

  function write(node: unknown, depth: number): string | null {
    budget -= typeof node === 'string' ? node.length + 1 : 1;
    if (budget < 0 || depth > COMPARISON_DEPTH || isShortened(node)) return null;
    if (typeof node !== 'object' || node === null) return JSON.stringify(node ?? null);
    const members: string[] = [];
    for (const [name, member] of Object.entries(node)) {
      budget -= name.length;
      const written = write(member, depth + 1);
      if (written === null) return null;
      members.push(`${JSON.stringify(name)}:${written}`);
    }
    return `${Array.isArray(node) ? '[' : '{'}${members.sort().join()}}`;
  }

  return write(value, 0);
}

/** False only on evidence: `settled` may add defaults to `proposed`, and what cannot be compared is let through. */
export function couldSettleAs(proposed: unknown, settled: unknown): boolean {
  if (isShortened(proposed) || isShortened(settled)) return true;
  if (!isObject(proposed) || !isObject(settled)) return fingerprint(proposed) === fingerprint(settled);
  return Object.entries(proposed).every(([name, value]) => {
    const print = fingerprint(value);
    return print === null || print === fingerprint(settled[name]);
  });
}
