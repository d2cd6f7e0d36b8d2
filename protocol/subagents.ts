import type { SubagentLifecycle } from './session.ts';

/** Only its log and its record are left, until its parent is deleted. It never runs again. */
export function isStoppedSubagent({ parent }: { parent: { lifecycle: SubagentLifecycle } | null }): boolean {
  return parent?.lifecycle === 'stopped';
}
