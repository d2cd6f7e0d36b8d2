/** Conversations that a compaction or a rewind replaced, kept so that a rewind can return to any of their runs. */
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../../protocol/json.ts';
import { replacePrivateFile } from '../../system/replace-file.ts';
import { type SavedState, sectionSchema, turnSchema } from './snapshot.ts';

const MAX_KEPT = 20;
const FILE_NAME = /^\d{12}\.json$/;
export const SUMMARY_SECTION = 'compaction_memory';

const threadSchema = z.object({
  version: z.literal(1),
  turns: z.array(turnSchema),
  /** What stands for the turns before these. */
  summary: z.object({ section: sectionSchema, memory_file: z.string().optional() }).nullable(),
});
export type ConversationThread = z.infer<typeof threadSchema>;

function threadOf({ turns, system_prompt, extras }: SavedState): ConversationThread {
  const section = system_prompt.sections.find(({ name }) => name === SUMMARY_SECTION);
  return { version: 1, turns, summary: section ? { section, memory_file: extras.memory_file } : null };
}

/** A `continue` adds its steps to the turn before it, so the cut may fall inside a turn. */
function upToRun(thread: ConversationThread, runId: string): ConversationThread | null {
  for (const [index, turn] of [...thread.turns.entries()].reverse()) {
    const steps = turn.agent_loop_step.findLastIndex(({ execution }) => execution.run_id === runId) + 1;
    if (steps === 0 && turn.source.run_id !== runId) continue;
    const last = { ...turn, agent_loop_step: turn.agent_loop_step.slice(0, steps) };
    return { ...thread, turns: [...thread.turns.slice(0, index), last] };
  }
  return null;
}

export class PastConversations {
  readonly #folder: string;

  constructor(stateFolder: string) {
    this.#folder = join(stateFolder, 'past');
  }

  /** The conversation as it was when a run ended, or for `null` at its beginning; `null` if that is no longer kept. */
  find(state: SavedState, runId: string | null): ConversationThread | null {
    if (runId === null) return { version: 1, turns: [], summary: null };
    return upToRun(threadOf(state), runId) ?? this.#findKept(runId);
  }

  keep(state: SavedState): void {
    const last = state.turns.at(-1);
    if (!last) return;
    const thread = threadOf(state);
    const runId = last.agent_loop_step.at(-1)?.execution.run_id ?? last.source.run_id;
    // Going back and forth adds nothing, and so pushes nothing out.
    const known = this.#findKept(runId);
    const isKnown = Bun.deepEquals(known?.summary, thread.summary) && known?.turns.length === thread.turns.length;
    if (isKnown && known.turns.at(-1)?.agent_loop_step.length === last.agent_loop_step.length) return;
    const names = this.#names();
    const next = String(Number.parseInt(names[0] ?? '0', 10) + 1).padStart(12, '0');
    replacePrivateFile(join(this.#folder, `${next}.json`), JSON.stringify(thread));
    for (const name of names.slice(MAX_KEPT - 1)) rmSync(join(this.#folder, name), { force: true });
  }

  /** The newest counts, since one from the middle of a run lacks that run's end. */
  #findKept(runId: string): ConversationThread | null {
    for (const name of this.#names()) {
      const text = readFileSync(join(this.#folder, name), 'utf8');
      const thread = text.includes(runId) ? threadSchema.safeParse(parseJson(text)).data : undefined;
      const found = thread && upToRun(thread, runId);
      if (found) return found;
    }
    return null;
  }

  /** Newest first. */
  #names(): string[] {
    const names = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    return names
      .filter((name) => FILE_NAME.test(name))
      .sort()
      .reverse();
  }
}
