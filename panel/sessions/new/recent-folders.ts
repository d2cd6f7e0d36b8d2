import type { HubMirror } from '../../hub/context.tsx';

const MAX_RECENT_FOLDERS = 10;

/** Newest first. A subagent's workspace may be its parent's private folder, which goes when the parent is deleted. */
export function recentFolders(hub: HubMirror): string[] {
  const chosen = hub.sessions.flatMap(({ spec, parent }) => (!parent && spec.workspace) || []);
  return [...new Set(chosen)].slice(0, MAX_RECENT_FOLDERS);
}
