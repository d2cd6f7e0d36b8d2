import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Plan, PlanState } from '../../../protocol/session.ts';
import { byteLength, errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { readText, writeAtomically } from '../../system/files.ts';
import { Signal } from '../../system/signal.ts';
import { checkJsonc } from '../config/jsonc.ts';
import { valueOrThrow } from '../config/problems.ts';
import type { SessionState } from '../sessions/session.ts';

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
    const path = pathOf(session);
    // A worker in a container can write to this folder, and must not point the hub outside it.
    if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) {
      throw new HubError('storage_error', `${path} is a symbolic link; remove it`);
    }
    const text = readText(path, MAX_FILE_BYTES);
    if (text === null) return { markdown: '', revision: 0, updatedAt: null };
    const { markdown, revision, updated_at } = valueOrThrow(path, checkJsonc(text, fileSchema, 'program'));
    return { markdown, revision, updatedAt: updated_at };
  }

  replace(session: SessionState, markdown: string): Plan & { changed: boolean } {
    const before = this.read(session);
    if (before.markdown === markdown) return { ...before, changed: false };
    const revision = before.revision + 1;
    const updatedAt = new Date().toISOString();
    writeAtomically(pathOf(session), `${JSON.stringify({ markdown, revision, updated_at: updatedAt })}\n`);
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

function pathOf(session: SessionState): string {
  return join(session.directory, 'plan.json');
}
