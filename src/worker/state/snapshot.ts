import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { inputPartSchema } from '../../../protocol/content.ts';
import { asObject, parseJson } from '../../../protocol/json.ts';
import { journalMarkSchema } from '../journal/journal.ts';

const FORMAT = 'simplex-hub-worker';
const VERSION = 2;

const extras = z.record(z.string(), z.unknown());
const part = z.object({ type: z.string(), modality: z.string(), raw: z.string() });
const execution = z.object({ worker_id: z.string(), request_id: z.string(), run_id: z.string() });

export const savedCallSchema = z.object({
  id: z.string(),
  name: z.string(),
  arguments: z.unknown().optional(),
  type: z.string().optional(),
  security: z.string().optional(),
  extras: extras.optional(),
});
export const savedResultSchema = z.object({
  query: savedCallSchema,
  output: part,
  images: z.array(z.string()).optional(),
  extras: extras.optional(),
});

const responseSchema = z.object({
  content: z.array(part),
  reasoning: part.optional(),
  invokes: z.array(savedCallSchema).optional(),
  cost: z
    .object({ prompt: z.number(), generated: z.number(), cache_hit: z.number(), usd: z.number().optional() })
    .optional(),
  /** The run was cancelled while this was being generated. */
  interrupted: z.literal(true).optional(),
  /** What the provider needs sent back with this message. It appears in no event. */
  extras: extras.optional(),
});
export type Response = z.infer<typeof responseSchema>;

export const stepSchema = z.object({
  model_response: responseSchema,
  invoke_returns: z.array(savedResultSchema).optional(),
  commit_sequence: z.string(),
  execution,
});
export type SavedStep = z.infer<typeof stepSchema>;

export const turnSchema = z.object({
  user_input: z.object({ role: z.literal('user'), content: z.array(inputPartSchema) }),
  agent_loop_step: z.array(stepSchema),
  source: execution,
  /** Set when the input is the worker's own prompt to resume. */
  internal_input: z.literal('auto_compact_continue').optional(),
  /** Set when the input arrived during the run that `source` names. */
  steered: z.literal(true).optional(),
});
export type SavedTurn = z.infer<typeof turnSchema>;

export const sectionSchema = z.object({ name: z.string().default(''), title: z.string().optional(), text: z.string() });
export type Section = z.infer<typeof sectionSchema>;

const loopSchema = z.object({
  status: z.string(),
  phase: z.enum(['ready', 'model', 'projection', 'tools', 'blocked']),
  completed_exchanges: z.int(),
  committed_response_sequence: z.int(),
  error: z.string(),
  pending_results: z.array(savedResultSchema),
});
export type Loop = z.infer<typeof loopSchema>;

const snapshotSchema = z.object({
  meta: z.object({
    format: z.literal(FORMAT),
    // Version 1 differs only in the fields that it lacks.
    version: z.literal([1, VERSION]).transform(() => VERSION),
    session_id: z.string(),
    journal: journalMarkSchema.optional(),
  }),
  system_prompt: z.object({ sections: z.array(sectionSchema) }),
  tools: z.array(z.object({ name: z.string(), description: z.string(), parameters: extras })),
  turns: z.array(turnSchema),
  /** The latest admitted requests that no turn names. */
  earlier_requests: z.array(z.string()).default([]),
  loop: loopSchema.optional(),
  /** `memory_file` is the archive that the summary points to. Other keys belong to the engine. */
  extras: z.looseObject({ memory_file: z.string().optional() }),
});
export type SavedState = z.infer<typeof snapshotSchema>;

export function emptySnapshot(sessionId: string): SavedState {
  return {
    meta: { format: FORMAT, version: VERSION, session_id: sessionId },
    system_prompt: { sections: [] },
    tools: [],
    turns: [],
    earlier_requests: [],
    extras: {},
  };
}

export function renderSections(sections: Section[]): string {
  return sections
    .filter(({ text }) => text.trim())
    .map(({ title, text }) => (title ? `## ${title}\n\n` : '') + text.trim())
    .join('\n\n');
}

/** `null` when nothing is saved. Throws, changing nothing, for a snapshot that this worker cannot take over. */
export function readSavedState(directory: string, sessionId: string): SavedState | null {
  const path = join(directory, 'state.json');
  const refuse = (file: string, why: string): Error =>
    new Error(`${file} ${why}. It is left untouched: use the worker that wrote it, or move it away to start afresh`);

  if (!existsSync(path)) {
    const database = join(directory, 'state.sqlite3');
    if (existsSync(database)) throw refuse(database, "is the C++ worker's state");
    return null;
  }
  const value = parseJson(new TextDecoder().decode(readFileSync(path)));
  if (value === undefined) throw refuse(path, 'is not valid JSON');
  const meta = asObject(asObject(value).meta);
  if (meta.format !== FORMAT) throw refuse(path, 'was written by another kind of worker, such as the C++ one');
  if (typeof meta.version === 'number' && meta.version > VERSION) {
    throw refuse(path, `has version ${meta.version}, and this simplex-hub reads up to ${VERSION}`);
  }
  const parsed = snapshotSchema.safeParse(value);
  if (!parsed.success) throw refuse(path, `is damaged at ${parsed.error.issues[0]?.path.join('.')}`);
  if (meta.session_id !== sessionId) throw refuse(path, `belongs to session "${meta.session_id}", not "${sessionId}"`);
  return parsed.data;
}
