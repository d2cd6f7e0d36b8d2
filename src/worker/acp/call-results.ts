/** What became of an agent's call, as the hub's result. */
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { textPart } from '../../../protocol/content.ts';
import { asObject, asString, isObject } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { formatToolText } from '../../../protocol/tool-text.ts';
import { toolNamed } from '../../../protocol/tools.ts';
import type { Call, ToolResult } from '../../../protocol/worker-data.ts';
import { CappedOutput } from '../processes/capped-output.ts';
import { cancelledResult, failedResult, skippedResult, textResult, unapprovedResult } from '../state/results.ts';
import { encodedSize } from '../wire/display.ts';
import { diffsOf, inputOf, type Redact, textOf, toCall } from './calls.ts';
import type { OpenCall } from './open-call.ts';

const MAX_DIFF_BYTES = 2 * 1024 * 1024;

type Circumstances = { workspace: string; redact: Redact; isCancelled: boolean };

function reportedText(tool: ToolCallUpdate): string {
  const { rawOutput } = tool;
  if (tool.content?.some(({ type }) => type === 'content' || type === 'diff')) return textOf(tool);
  const text = [rawOutput, asObject(rawOutput).output, asObject(rawOutput).error].map(asString).find(Boolean);
  return text ?? (isObject(rawOutput) || Array.isArray(rawOutput) ? JSON.stringify(rawOutput) : '');
}

function cappedOutput({ tool, output }: OpenCall, redact: Redact): CappedOutput {
  const capped = new CappedOutput();
  capped.append(redact(output?.text ?? reportedText(tool)));
  capped.bytes += output?.omitted ?? 0;
  return capped;
}

function mattersUnasked({ name }: Call): boolean {
  const kind = toolNamed(name)?.kind;
  return kind === 'command' || kind === 'edit' || name === 'fetch' || name.startsWith('other.mcp__');
}

/** A command that ends with a code has not failed as a call, whatever the code. */
function reportedResult(query: Call, call: OpenCall, redact: Redact): ToolResult {
  const { tool, exitCode, standing } = call;
  const output = cappedOutput(call, redact);
  const hasFailed = tool.status === 'failed' && exitCode === undefined;
  const all = hasFailed ? [] : diffsOf({ ...tool, content: call.diffs }, redact);
  const fits = encodedSize(all) <= MAX_DIFF_BYTES;
  if (!fits) output.append(`\n[the changes to ${all.map(({ path }) => path).join(', ')} are too large to show]`);
  const { body, truncated } = output.read();
  const extras = {
    ...(fits && all.length > 0 && { diffs: all }),
    ...(hasFailed && { error: { stage: 'invoke', message: clipBytes(body, 1024) || 'the call failed' } }),
    ...(!hasFailed && standing.state === 'unasked' && mattersUnasked(query) && { unasked: true }),
  };
  const record = { fields: { exit_code: exitCode }, blocks: [{ name: 'output', body, truncated }] };
  return { query, output: textPart(exitCode === undefined ? body : formatToolText(record)), extras };
}

export function resultOf(call: OpenCall, { workspace, redact, isCancelled }: Circumstances): ToolResult {
  const { tool, shown, standing } = call;
  const latest = toCall(tool, workspace, redact);
  const hasInput = Object.keys(inputOf(tool, workspace)).length > 0;
  const query = { ...latest, ...shown, ...(hasInput && { arguments: latest.arguments }), extras: latest.extras };
  if (tool.status === 'completed') return reportedResult(query, call, redact);
  if (standing.state === 'waiting' && isCancelled) return unapprovedResult(query);
  if (standing.state === 'denied') {
    return failedResult(query, 'security_check', `the call was denied: ${standing.reason}`);
  }
  if (tool.status === 'failed' && !isCancelled) return reportedResult(query, call, redact);
  const { body } = cappedOutput(call, redact).read();
  // Not every agent says when a call starts, so only one without arguments is known not to have.
  if (isCancelled && tool.status === 'pending' && !hasInput) return skippedResult(query);
  if (isCancelled) return cancelledResult(query, body || 'The run was cancelled before the agent reported a result.');
  if (call.output) return textResult(query, `${body}\n[still running when the agent ended its turn]`);
  return failedResult(query, 'unknown', 'the run ended before the agent reported one');
}
