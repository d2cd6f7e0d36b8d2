import { asArray, asObject, asString, type JsonObject, parseJson } from '../../protocol/json.ts';
import { parseToolText } from '../../protocol/tool-text.ts';

export type ToolUse = {
  name: string;
  arguments: JsonObject;
  text: string;
  /** Tools report a failure as one sentence instead of fields. */
  failed: boolean;
  fields: Record<string, string>;
  blocks: Record<string, string>;
};

/** The last user message and what has happened since. A scenario decides from this alone, so the mock has no state. */
export type MockTurn = {
  system: string;
  prompt: string;
  uses: ToolUse[];
  tools: string[];
  /** Whether this worker's `subagent_receive` can wait. */
  canWait: boolean;
};

export type MockReply = {
  text: string;
  reasoning?: string;
  calls?: { name: string; arguments: JsonObject }[];
  delayMs?: number;
};

function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  return asArray(content)
    .map((part) => asString(asObject(part).text))
    .filter(Boolean)
    .join('\n');
}

export function readTurn(request: JsonObject): MockTurn {
  const messages = asArray(request.messages).map(asObject);
  const start = messages.findLastIndex((message) => message.role === 'user');
  const calls = new Map<unknown, JsonObject>();
  const uses: ToolUse[] = [];
  for (const message of messages.slice(start + 1)) {
    for (const call of asArray(message.tool_calls).map(asObject)) calls.set(call.id, asObject(call.function));
    if (message.role !== 'tool') continue;
    const call = calls.get(message.tool_call_id);
    const text = textOf(message.content);
    const [record] = parseToolText(text) ?? [];
    uses.push({
      name: asString(call?.name),
      arguments: asObject(parseJson(asString(call?.arguments))),
      text,
      failed: record === undefined,
      fields: record?.fields ?? {},
      blocks: Object.fromEntries((record?.blocks ?? []).map((block) => [block.name, block.body])),
    });
  }
  const tools = asArray(request.tools).map((tool) => asObject(asObject(tool).function));
  const receive = tools.find(({ name }) => name === 'subagent_receive');
  return {
    system: textOf(messages.find((message) => message.role === 'system')?.content),
    prompt: textOf(messages[start]?.content),
    uses,
    tools: tools.map(({ name }) => asString(name)),
    canWait: 'wait_milliseconds' in asObject(asObject(receive?.parameters).properties),
  };
}
