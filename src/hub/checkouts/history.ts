import { z } from 'zod';
import type { Checkpoint } from '../../../protocol/changes.ts';
import { HubError } from '../../system/errors.ts';
import type { SessionState } from '../sessions/session.ts';
import { parseRecord } from '../sessions/stored.ts';
import type { CheckpointRows } from '../store/checkpoint-rows.ts';
import type { Write } from '../store/writer.ts';

export const MAX_RECORDED_PATHS = 2000;

const pathsSchema = z.union([z.array(z.string()), z.literal('any')]);
export type RecordedPaths = z.infer<typeof pathsSchema>;

const checkpointRecordSchema = z.object({
  id: z.string(),
  runId: z.string().nullable(),
  requestId: z.string().nullable(),
  reason: z.enum(['before-run', 'after-run', 'before-restore', 'after-restore', 'update', 'review', 'land']),
  at: z.number(),
  leftOut: z.array(z.string()),
  tree: z.string(),
  /** Has `tree`. In a checkout it is `head`, or a child of `head` that holds what the agent has not committed. */
  commit: z.string(),
  /** The commit that the agent had checked out; `null` in place. */
  head: z.string().nullable(),
  /** The commit from which a checkout's changes were counted; `null` in place. */
  base: z.string().nullable().default(null),
  /** Before a restore: a commit that also has the large and ignored files which that overwrote. */
  rescued: z.string().nullable(),
  /** In place: the raw paths that someone else changed since the checkpoint before, or `"any"` if they are too many. */
  foreign: pathsSchema,
  /** In place: those that the session may have changed since then, or `"any"` if they are too many or unknown. */
  touched: pathsSchema.default('any'),
  /** In place: the session's stamp, if nothing of it could write from then until its next run. */
  rest: z.string().nullable().default(null),
  /** The last run whose end the agent's conversation held at this point; `null` if it was empty. */
  afterRun: z.string().nullable(),
});
export type CheckpointRecord = Readonly<z.infer<typeof checkpointRecordSchema>>;

export function checkpointView({ id, runId, requestId, reason, at, base, leftOut }: CheckpointRecord): Checkpoint {
  return { id, runId, requestId, reason, at, base, leftOut };
}

/** The list of one session's checkpoints. Their ids count up from 1. */
export class CheckpointHistory {
  constructor(
    private readonly rows: CheckpointRows,
    private readonly session: SessionState,
  ) {}

  /** Oldest first. */
  all(): CheckpointRecord[] {
    return this.rows.all(this.session.key).map((text) => this.#parse(text));
  }

  latest(): CheckpointRecord | null {
    const text = this.rows.latest(this.session.key);
    return text === undefined ? null : this.#parse(text);
  }

  nextId(): string {
    return String(Number(this.latest()?.id ?? 0) + 1);
  }

  get(id: string): CheckpointRecord {
    const found = this.all().find((each) => each.id === id);
    if (found) return found;
    const advice = 'changes.checkpoints lists those that are kept';
    throw new HubError('not_found', `session "${this.session.id}" has no checkpoint "${id}"; ${advice}`);
  }

  saving(record: CheckpointRecord): Write {
    return { apply: () => this.rows.save(this.session.key, record) };
  }

  deleting({ id }: CheckpointRecord): Write {
    return { apply: () => this.rows.delete(this.session.key, id) };
  }

  #parse(text: string): CheckpointRecord {
    return parseRecord(checkpointRecordSchema, text, `a checkpoint of session "${this.session.id}"`);
  }
}
