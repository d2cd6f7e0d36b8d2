import type { Checkpoint } from '../../../protocol/changes.ts';
import type { SessionState } from '../sessions/session.ts';
import type { RawPath } from './git/raw-paths.ts';
import type { GitDirectory } from './git/runner.ts';
import { type CheckpointRecord, MAX_RECORDED_PATHS, type RecordedPaths } from './history.ts';
import { pathsChangedAfter, pathsChangedSince } from './own-changes.ts';
import { type Rest, wokenAt } from './rest.ts';
import type { Scan } from './workspace/scan.ts';

export type AuthorshipContext = {
  rest: Rest;
  /** Tells whether the session's agent, and no other, was changing files at a time since `since`. */
  activityOf(session: SessionState, since: number): (at: number) => boolean;
};

/** For a session that works in place: which changes since a checkpoint may be its own, and which someone else's. */
export class Authorship {
  /** A call went ahead before the files had been looked at, so the next checkpoint cannot tell who changed what. */
  hasMissedLook = false;

  constructor(
    private readonly context: AuthorshipContext,
    private readonly session: SessionState,
  ) {}

  /** What to record as `rest`. Ask before the scan, which must see all that was written until then. */
  async restAt(reason: Checkpoint['reason'], latest: CheckpointRecord | null): Promise<string | null> {
    if (!latest || reason === 'before-run') return null;
    if (this.#hasRestedSince(latest) && wokenAt(this.session, latest.at) === null) return latest.rest;
    return this.context.rest.confirm(this.session, reason === 'after-run');
  }

  /** What changed while none of the session's calls was running, but for the paths in `own`. */
  foreignIn(scan: Scan, latest: CheckpointRecord, own?: ReadonlySet<RawPath>): RecordedPaths {
    if (this.hasMissedLook) {
      this.hasMissedLook = false;
      return 'any';
    }
    // A checkpoint that was cut short has taken changes into the index, and nobody knows whose.
    if (scan.wasInterrupted || scan.comparedWith !== latest.commit) return 'any';
    if (scan.changedAt.size === 0) return [];
    const wasActive = this.context.activityOf(this.session, latest.at);
    const foreign = [...scan.changedAt].filter(([path, at]) => !own?.has(path) && !wasActive(at));
    return foreign.length > MAX_RECORDED_PATHS ? 'any' : foreign.map(([path]) => path);
  }

  /** What the session may have changed. */
  async touchedIn(
    git: GitDirectory,
    latest: CheckpointRecord,
    now: Pick<CheckpointRecord, 'tree' | 'leftOut'> & { scan: Scan },
  ): Promise<RecordedPaths> {
    if (!this.#hasRestedSince(latest)) return pathsChangedSince(git, latest, now);
    return pathsChangedAfter(now.scan, wokenAt(this.session, latest.at));
  }

  #hasRestedSince({ rest }: CheckpointRecord): boolean {
    return rest !== null && rest === this.context.rest.stampOf(this.session);
  }
}
