import { textPart } from '../../../protocol/content.ts';
import type { Call, ToolMessage, ToolResult } from '../../../protocol/worker-data.ts';

const STAGE_PHRASES = {
  dispatch: 'finding the tool',
  argument_parse: 'reading the arguments',
  security_check: 'checking permission',
  invoke: 'running the tool',
  unknown: 'waiting for the result',
  auto_compact: 'compacting the conversation',
};

export function textResult(query: Call, text: string): ToolResult {
  return { query, output: textPart(text) };
}

export function failedResult(query: Call, stage: keyof typeof STAGE_PHRASES, message: string): ToolResult {
  const text = `Failed while ${STAGE_PHRASES[stage]}: ${message} (tool ${query.name}; call ${query.id})`;
  return { ...textResult(query, text), extras: { error: { stage, message } } };
}

export function skippedResult(query: Call): ToolResult {
  return { ...textResult(query, 'Not run: the run was cancelled first.'), extras: { loop_skipped: true } };
}

/** For a call that a cancel met while it ran or waited for approval. */
export function cancelledResult(query: Call, text: string): ToolResult {
  return { ...textResult(query, text), extras: { status: 'cancelled' } };
}

export function unapprovedResult(query: Call): ToolResult {
  return cancelledResult(query, 'Not run: the run was cancelled while this call waited for approval.');
}

/** A result as `tool_results` carries it. */
export function toolMessage({ images: _, ...result }: ToolResult): ToolMessage {
  return { type: 'invoke_return', role: 'tool', content: [result.output], invoke_return: result };
}
