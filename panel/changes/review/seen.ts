import { createMemo } from 'solid-js';
import type { ChangedFile } from '../../../protocol/changes.ts';
import type { Session } from '../../../protocol/session.ts';
import { createStored } from '../../hub/stored.ts';
import { reviewStoreName } from '../summary/stored-names.ts';

const MAX_MARKS = 10_000;

export type SeenMarks = { has: (file: ChangedFile) => boolean; set: (file: ChangedFile, isSeen: boolean) => void };

/** A mark is on one version of a file's change, and so lapses by itself. */
export function createSeenMarks(session: Session): SeenMarks {
  const [versions, setVersions] = createStored<string[]>(reviewStoreName(session, 'seen'), []);
  const seen = createMemo(() => new Set(versions()));
  return {
    has: ({ version }) => seen().has(version),
    set({ version }, isSeen) {
      const others = versions().filter((each) => each !== version);
      setVersions(isSeen ? [...others, version].slice(-MAX_MARKS) : others);
    },
  };
}
