import type { Database } from 'bun:sqlite';
import type { Checkouts } from '../checkouts/checkouts.ts';
import type { ProjectCommands } from '../checkouts/project.ts';
import type { Review } from '../checkouts/review.ts';
import type { RunCheckpoints } from '../checkouts/run-checkpoints.ts';
import type { Queue } from '../runs/queue.ts';
import type { Log } from '../sessions/log.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import { LandingRows } from '../store/landing-rows.ts';
import type { Writer } from '../store/writer.ts';
import { CheckRunner, type CheckRunnerOptions } from './check/check-runner.ts';
import { Comments } from './comments.ts';
import { Landings } from './landings.ts';
import { Overlaps } from './overlap/overlaps.ts';
import { Pusher } from './push.ts';
import { LandingRecords } from './records.ts';
import { RepositoryQueue } from './repository-queue.ts';
import { LandingSteps } from './steps.ts';

export type LandingNeeds = CheckRunnerOptions & {
  db: Database;
  writer: Writer;
  log: Log;
  audit: AuditRows;
  sessions: Sessions;
  queue: Queue;
  checkouts: Checkouts;
  review: Review;
  commands: ProjectCommands;
  runCheckpoints: RunCheckpoints;
};

export type LandingServices = { landings: Landings; overlaps: Overlaps; comments: Comments; pusher: Pusher };

export function createLandingServices(needs: LandingNeeds): LandingServices {
  const records = new LandingRecords(new LandingRows(needs.db), needs.writer);
  const pusher = new Pusher({ ...needs, records });
  const steps = new LandingSteps({ ...needs, records });
  const checks = new CheckRunner(needs);
  const landings = new Landings({ ...needs, records, pusher, steps, checks, line: new RepositoryQueue() });
  return { landings, pusher, overlaps: new Overlaps(needs), comments: new Comments(needs) };
}
