import { TOO_SHORT_TO_COMPACT } from '../../../protocol/short-conversation.ts';
import { byteLength, errorMessage } from '../../../protocol/text.ts';
import { pruneArchives, writeArchive } from '../state/archives.ts';
import { PastConversations, SUMMARY_SECTION } from '../state/past-conversations.ts';
import type { SavedState, Section } from '../state/snapshot.ts';
import type { ArchiveCleanup, AutomaticCompaction } from '../wire/events.ts';
import { BYTES_PER_TOKEN, tokensOfTurns } from './context-size.ts';
import { askForSummary, type SummaryRequest } from './summary.ts';

const MAX_SUMMARY_BYTES = 32 * 1024;

/** The summary replaces the turns of `source`. Any later ones stay as they are. */
export type Compaction = SummaryRequest & {
  runId: string;
  /** Added to `compact_finished`. */
  marks?: AutomaticCompaction;
};

/**
 * The system prompt with the summary in it. Throws when that is no improvement. The rest of the prompt and the tools
 * stay whatever happens, so they count on neither side.
 */
function withSummary({ system_prompt, turns }: SavedState, summary: string, archive: string): Section[] {
  if (summary === '') throw new Error('The model gave a blank summary.');
  if (byteLength(summary) > MAX_SUMMARY_BYTES) throw new Error('The summary is larger than 32 KiB.');
  const earlier = system_prompt.sections.find(({ name }) => name === SUMMARY_SECTION);
  const before = tokensOfTurns(turns) * BYTES_PER_TOKEN + byteLength(earlier?.text ?? '');
  if (byteLength(summary) > before * 0.9) {
    throw new Error(`${TOO_SHORT_TO_COMPACT}: its summary would not make it 10% smaller.`);
  }
  const text = archive ? `${summary}\n\nThe conversation that this replaces is archived in ${archive}.` : summary;
  const memory = { name: SUMMARY_SECTION, title: 'Summary of the conversation so far', text };
  return [...system_prompt.sections.filter((section) => section !== earlier), memory];
}

/** Archives the conversation and replaces its turns with a summary. When it throws, the turns are unchanged. */
export async function compact(compaction: Compaction): Promise<void> {
  const { settings, conversation, emit } = compaction.host;
  const { enabled: durable, memory_retention } = settings.persistence;
  const state = { ...conversation.state, turns: compaction.source.turns };
  const archive = durable ? writeArchive(settings.paths.memory, state, compaction.runId) : '';
  const prune = (): ArchiveCleanup | undefined => {
    if (!durable) return undefined;
    try {
      const keep = [archive, conversation.state.extras.memory_file];
      return { archive_cleanup: pruneArchives(settings.paths.memory, memory_retention.max_archives, keep) };
    } catch (error) {
      emit('export_error', { message: errorMessage(error), operation: 'archive_cleanup' });
      return { archive_cleanup_error: errorMessage(error) };
    }
  };

  let summary: string;
  let sections: Section[];
  try {
    summary = await askForSummary(compaction);
    sections = withSummary(state, summary, archive);
    if (durable) new PastConversations(settings.paths.state).keep(state);
  } catch (error) {
    prune();
    throw error;
  }
  const removed_turns = state.turns.length;
  const kept = conversation.state.turns.slice(removed_turns);
  conversation.replaceWithSummary({ sections, memory_file: archive }, kept, () =>
    emit('compact_finished', {
      summary,
      memory_file: archive,
      removed_turns,
      revision: conversation.revision,
      durable,
      ...prune(),
      ...compaction.marks,
    }),
  );
}
