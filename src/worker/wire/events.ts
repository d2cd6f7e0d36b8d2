import type { RunOperation } from '../../../protocol/content.ts';
import type { ModelRetry } from '../../../protocol/extensions.ts';
import type {
  AnswerPage,
  Call,
  Cost,
  HistoryPage,
  ModelResponse,
  Outcome,
  ToolMessage,
  WorkerOptions,
  WorkerStatus,
} from '../../../protocol/worker-data.ts';

export type SaveBoundary =
  'before_tools' | 'results_ready' | 'step_finished' | 'run_finished' | 'cancelled' | 'compact' | 'shutdown';

export type ArchiveCleanup =
  { archive_cleanup: { removed_archives: number; removed_bytes: number } } | { archive_cleanup_error: string };

/** What marks a compaction that the worker began by itself. */
export type AutomaticCompaction = { origin: 'automatic'; cycle: number; call_id: string };

type Compacted = { summary: string; memory_file: string; removed_turns: number; revision: number; durable: boolean };

/** `request_id` repeats whatever the hub sent, valid or not. */
type Refusal = { request_id: unknown; message: string; code?: string };

/** The `data` of each numbered event that this worker emits. */
export type EmittedData = {
  ready: WorkerStatus;
  status: WorkerStatus;
  options: WorkerOptions;
  input_admitted: { operation: RunOperation };
  input_rejected: Refusal & { operation?: RunOperation };
  input_committed: Record<string, never>;
  process_ended: { session_id: string; exit_code: number | undefined };
  sandbox_notice: { kind: string; message: string };
  input_steered: { request_id: string };
  run_started: Record<string, never>;
  model_response: ModelResponse;
  model_retry: ModelRetry;
  model_cost: { purpose: 'summary' | 'vision' | 'discarded'; cost?: Cost };
  model_notice: { kind: string; message: string };
  tool_calls: Call[];
  tool_results: ToolMessage[];
  persisted: { boundary: SaveBoundary; format: 'json'; backend: 'json'; revision: null; operation_id: '' };
  compact_finished: Compacted & Partial<ArchiveCleanup> & Partial<AutomaticCompaction>;
  history: HistoryPage;
  rewind: { request_id: string };
  rewind_error: Refusal;
  history_error: Refusal;
  answer: AnswerPage;
  answer_error: Refusal;
  export_error: { message: string; operation: 'archive_cleanup' | 'readable_export' };
  error: { message: string; durable?: false };
  run_finished: Outcome;
};
export type EmittedName = keyof EmittedData;

export type RunIds = { request_id: string; run_id: string };
export type Emit = <Name extends EmittedName>(event: Name, data: EmittedData[Name], ids?: RunIds) => void;

/** An event with its data as JSON, fixed at the moment when it was emitted. */
export type Emitted = { event: string; ids: RunIds; json: string };

/** An event's place in the session's stream. */
export type StreamPosition = { worker_id: string; sequence: number };
export type Numbered = Emitted & StreamPosition;
