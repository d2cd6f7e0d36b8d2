/** How confirmation modes compare, for the hub that enforces it and the panel that offers them. */
import type { ConfirmMode } from './content.ts';

const STRICTNESS: Record<ConfirmMode, number> = { approve: 0, auto: 1, ask: 2, deny: 3 };

export function isStricter(mode: ConfirmMode, than: ConfirmMode): boolean {
  return STRICTNESS[mode] > STRICTNESS[than];
}

/** Under a parent in Ask, the operator is there to choose Approve for one child. */
export function mayHaveUnder(parent: ConfirmMode, mode: ConfirmMode): boolean {
  return !isStricter(parent, mode) || (parent === 'ask' && mode === 'approve');
}
