import { z } from 'zod';
import type { Plan, PlanState } from '../../../protocol/session.ts';
import { byteLength, errorMessage } from '../../../protocol/text.ts';
import { GuardedFolder } from '../../system/guarded-folder.ts';
import { Signal } from '../../system/signal.ts';
import { checkJsonc } from '../config/jsonc.ts';
import { valueOrThrow } from '../config/problems.ts';
import type { SessionState } from '../sessions/session.ts';

const PLAN_FILE = 'plan.json';
const MAX_MARKDOWN_BYTES = 64 * 1024;
const MAX_FILE_BYTES = 512 * 1024;

export const markdownSchema = z
  .string()
  .refine((text) => byteLength(text) <= MAX_MARKDOWN_BYTES, `is larger than ${MAX_MARKDOWN_BYTES} bytes`)
  .refine((text) => text.isWellFormed(), 'is not valid Unicode')
  .transform((text) => (text.trim() === '' ? '' : text));

const fileSchema = z.object({ markdown: markdownSchema, revision: z.int().min(0), updated_at: z.string().nullable() });

/** Each session's plan. Its file is the only copy, so the plan outlives runs, workers and hubs. */
export class Plans {
  readonly #changes = new WeakMap<SessionState, Signal>();

  /** A damaged file is an error, never an empty plan. */
  read(session: SessionState): Plan {
    const folder = new GuardedFolder(session.directory);
    const text = folder.read(PLAN_FILE, MAX_FILE_BYTES);
    if (text === null) return { markdown: '', revision: 0, updatedAt: null };
    const { markdown, revision, updated_at } = valueOrThrow(folder.pathOf(PLAN_FILE), checkJsonc(text, fileSchema));
    return { markdown, revision, updatedAt: updated_at };
  }

  replace(session: SessionState, markdown: string): Plan & { changed: boolean } {
    const before = this.read(session);
    if (before.markdown === markdown) return { ...before, changed: false };
    const revision = before.revision + 1;
    const updatedAt = new Date().toISOString();
    const text = `${JSON.stringify({ markdown, revision, updated_at: updatedAt })}\n`;
    new GuardedFolder(session.directory).write(PLAN_FILE, text);
    this.#changes.get(session)?.notify();
    return { markdown, revision, updatedAt, changed: true };
  }

  /** The plan now, and after each change. */
  async *watch(session: SessionState, signal: AbortSignal): AsyncGenerator<PlanState> {
    const changes = this.#changes.get(session) ?? new Signal();
    this.#changes.set(session, changes);
    for await (const _ of changes.watch(signal)) yield this.#stateOf(session);
  }

  #stateOf(session: SessionState): PlanState {
    try {
      return { plan: this.read(session), error: null };
    } catch (error) {
      return { plan: null, error: errorMessage(error) };
    }
  }
}
