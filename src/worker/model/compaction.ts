import { readText } from '../../../protocol/read-events.ts';
import { byteLength, errorMessage } from '../../../protocol/text.ts';
import type { EngineHost, Run } from '../engine/engine.ts';
import { pruneArchives, writeArchive } from '../state/archives.ts';
import { renderTurns } from '../state/markdown.ts';
import { PastConversations, SUMMARY_SECTION } from '../state/past-conversations.ts';
import { type Response, renderSections, type SavedState } from '../state/snapshot.ts';
import { encodedSize } from '../wire/display.ts';
import type { ArchiveCleanup, AutomaticCompaction } from '../wire/events.ts';
import { ModelError } from './failure.ts';
import { toMessages } from './messages.ts';
import type { Provider } from './provider.ts';

const MAX_SUMMARY_BYTES = 32 * 1024;
const MAX_CONTEXT_BYTES = 64 * 1024;
const MAX_SHRINKS = 4;

export type Compaction = {
  host: EngineHost;
  provider: Provider;
  run: Run;
  prompt: string;
  /** Added to `compact_finished`. */
  marks?: AutomaticCompaction;
  /** Called when the model has answered, whether or not its summary is then accepted. */
  onExchange(): void;
};

function contextBytes({ system_prompt, tools, turns }: SavedState): number {
  const system = renderSections(system_prompt.sections);
  return encodedSize([tools, toMessages({ system, turns, needsReasoning: false })]);
}

/**
 * A conversation that the provider refuses, as too long or for an attachment, is the one that most needs compacting.
 * It is then sent as plain text, with more of its middle left out each time.
 */
async function askForSummary({ provider, run, prompt }: Compaction, state: SavedState): Promise<Response> {
  const { needsReasoning } = provider;
  const system = renderSections(state.system_prompt.sections);
  let messages = toMessages({ system, turns: state.turns, needsReasoning, closing: prompt });
  for (let shrinks = 1; ; shrinks += 1) {
    try {
      return await provider.complete({ messages, signal: run.signal });
    } catch (error) {
      if (!(error instanceof ModelError && error.kind === 'refused') || shrinks > MAX_SHRINKS) throw error;
      const text = renderTurns(state.turns);
      const kept = Math.ceil(text.length / 2 ** shrinks / 2);
      const closing = `${text.slice(0, kept)}\n\n[The middle is left out.]\n\n${text.slice(-kept)}\n\n---\n\n${prompt}`;
      messages = toMessages({ system, turns: [], needsReasoning, closing: closing.toWellFormed() });
    }
  }
}

/** The state that would replace `state`. Throws when the summary is no improvement. */
function withSummary(state: SavedState, summary: string, archive: string): SavedState {
  if (summary === '') throw new Error('The model gave a blank summary.');
  if (byteLength(summary) > MAX_SUMMARY_BYTES) throw new Error('The summary is larger than 32 KiB.');
  const memory = {
    name: SUMMARY_SECTION,
    title: 'Summary of the conversation so far',
    text: `${summary}\n\nThe conversation that this replaces is archived in ${archive}.`,
  };
  const sections = [...state.system_prompt.sections.filter(({ name }) => name !== memory.name), memory];
  const next = { ...state, system_prompt: { sections }, turns: [], extras: { ...state.extras, memory_file: archive } };
  const size = contextBytes(next);
  if (size > MAX_CONTEXT_BYTES) throw new Error('The context would still be larger than 64 KiB.');
  if (size > contextBytes(state) * 0.9) {
    throw new Error('The conversation is too short to compact: its summary would not make it 10% smaller.');
  }
  return next;
}

/** Archives the conversation and replaces its turns with a summary. When it throws, the turns are unchanged. */
export async function compact(compaction: Compaction): Promise<void> {
  const { settings, conversation, emit } = compaction.host;
  const { state } = conversation;
  const archive = writeArchive(settings.paths.memory, state, compaction.run.execution.run_id);
  const prune = (): ArchiveCleanup => {
    try {
      const keep = [archive, conversation.state.extras.memory_file];
      const limit = settings.persistence.memory_retention.max_archives;
      return { archive_cleanup: pruneArchives(settings.paths.memory, limit, keep) };
    } catch (error) {
      emit('export_error', { message: errorMessage(error), operation: 'archive_cleanup' });
      return { archive_cleanup_error: errorMessage(error) };
    }
  };

  let summary: string;
  let next: SavedState;
  try {
    const response = await askForSummary(compaction, state);
    compaction.onExchange();
    if (response.invokes) throw new Error('The model called a tool instead of writing a summary.');
    summary = readText(response.content).trim();
    next = withSummary(state, summary, archive);
    new PastConversations(settings.paths.state).keep(state);
  } catch (error) {
    prune();
    throw error;
  }
  const removed_turns = state.turns.length;
  conversation.replaceWithSummary({ sections: next.system_prompt.sections, memory_file: archive }, () =>
    emit('compact_finished', {
      summary,
      memory_file: archive,
      removed_turns,
      revision: conversation.revision,
      durable: true,
      ...prune(),
      ...compaction.marks,
    }),
  );
}
