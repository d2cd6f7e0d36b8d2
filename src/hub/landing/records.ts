import { z } from 'zod';
import type { SessionState } from '../sessions/session.ts';
import { parseRecord } from '../sessions/stored.ts';
import type { LandingRows } from '../store/landing-rows.ts';
import type { Write, Writer } from '../store/writer.ts';

const names = z.array(z.string());
const checkSchema = z.object({
  command: z.string(),
  exitCode: z.number().nullable(),
  output: z.string(),
  durationMs: z.number(),
});
const failures = [
  z.object({ status: z.literal('conflict'), files: names }),
  z.object({ status: z.literal('check-failed'), check: checkSchema }),
  z.object({ status: z.literal('blocked'), files: names, reason: z.string() }),
] as const;
const resultSchema = z.discriminatedUnion('status', [
  z.object({ status: z.literal('landed'), commit: z.string(), branch: z.string(), check: checkSchema.nullable() }),
  ...failures,
]);
const verdictSchema = z.discriminatedUnion('status', [
  z.object({ status: z.literal('passed'), check: checkSchema }),
  ...failures,
]);

const moveSchema = z.object({
  branch: z.string(),
  from: z.string(),
  to: z.string(),
  /** Where the branch is checked out. */
  worktree: z.object({ root: z.string(), own: z.string() }).nullable(),
  /** Where the process that moves it leaves word of how far it got. */
  folder: z.string(),
});

const catchUpSchema = z.object({
  /** The tree that the checkout had, and the commit whose files it gets. */
  from: z.string(),
  to: z.string(),
  /** What the clone then has checked out, and the commit from which changes then count. */
  head: z.string(),
  base: z.string(),
  cause: z.enum(['land', 'update']),
  /** What the agent is then sent. */
  request: z.object({ id: z.string(), text: z.string() }).nullable(),
});
export type CatchUp = z.infer<typeof catchUpSchema>;

const stepSchema = z.discriminatedUnion('kind', [
  /** `tree` is the task's own, as it was merged. */
  z.object({ kind: z.literal('move'), move: moveSchema, tree: z.string(), check: checkSchema.nullable() }),
  z.object({ kind: z.literal('landed'), commit: z.string(), tree: z.string() }),
  z.object({ kind: z.literal('catch-up'), catchUp: catchUpSchema }),
]);
export type LandingStep = z.infer<typeof stepSchema>;

const landingRecordSchema = z.object({
  last: z.object({ at: z.number(), result: resultSchema }).nullable(),
  /** The last check apart from a landing, and the task's tree that it was of. */
  checked: z.object({ tree: z.string(), verdict: verdictSchema }).nullable().default(null),
  /** Stored before it is taken, so that the next hub can finish it. */
  step: stepSchema.nullable(),
  /** By remote: the commits of ours that the task's branch may be at there. */
  pushed: z.array(z.object({ remote: z.string(), commits: names })),
});
export type LandingRecord = z.infer<typeof landingRecordSchema>;

export class LandingRecords {
  constructor(
    private readonly rows: LandingRows,
    private readonly writer: Writer,
  ) {}

  of(session: SessionState): LandingRecord {
    const text = this.rows.get(session.key);
    if (text === undefined) return { last: null, checked: null, step: null, pushed: [] };
    return parseRecord(landingRecordSchema, text, `the landing of session "${session.id}"`);
  }

  /** It is on the disk when this returns. */
  change(session: SessionState, change: Partial<LandingRecord>, ...others: Write[]): void {
    if (session.deleted) return;
    const record = { ...this.of(session), ...change };
    this.writer.commit({ apply: () => this.rows.save(session.key, record), synced: true }, ...others);
  }
}
