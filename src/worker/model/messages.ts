/** The conversation as chat-completions messages. Providers refuse JSON that holds half of a surrogate pair. */
import type { InputPart } from '../../../protocol/content.ts';
import { asObject, isObject, type JsonObject } from '../../../protocol/json.ts';
import type { SavedStep, SavedTurn } from '../state/snapshot.ts';

/** Providers refuse two assistant messages in a row, or take a last one as text to complete. */
const GO_ON = { role: 'user', content: 'Continue.' };

function toPart({ type, modality, raw, extras }: InputPart): JsonObject | null {
  if (modality === 'text' && type !== 'binary') return { type: 'text', text: raw.toWellFormed() };
  if (modality !== 'image' || type !== 'external_ref') return null;
  return { type: 'image_url', image_url: { url: raw, detail: extras?.detail } };
}

/** The first part that chat completions cannot carry. */
export function unsupportedPart(parts: InputPart[]): InputPart | undefined {
  return parts.find((part) => toPart(part) === null);
}

/** A part that cannot be carried becomes a note, so that one bad attachment does not fail every later message. */
export function userMessage(parts: InputPart[]): JsonObject {
  const content = parts.map((part) => toPart(part) ?? { type: 'text', text: `[${part.modality} attachment left out]` });
  const [only] = content;
  return { role: 'user', content: content.length === 1 && only?.type === 'text' ? only.text : content };
}

function stepMessages({ model_response, invoke_returns = [] }: SavedStep, needsReasoning: boolean): JsonObject[] {
  const { content, reasoning, invokes = [], extras = {} } = model_response;
  const text = content.map((part) => part.raw).join('');
  if (text === '' && invokes.length === 0) return [];
  const calls = invokes.map((call) => ({
    id: call.id,
    type: 'function',
    // Servers that parse the history refuse broken JSON. The call's result quotes what the model wrote.
    function: { name: call.name, arguments: JSON.stringify(isObject(call.arguments) ? call.arguments : {}) },
    extra_content: asObject(extras.signatures)[call.id],
  }));
  return [
    {
      role: 'assistant',
      content: text.toWellFormed() || null,
      reasoning_content: needsReasoning || extras.echo_reasoning ? (reasoning?.raw.toWellFormed() ?? '') : undefined,
      reasoning_details: extras.reasoning_details,
      tool_calls: calls.length > 0 ? calls : undefined,
    },
    ...invoke_returns.map(({ query, output }) => ({
      role: 'tool',
      tool_call_id: query.id,
      content: output.raw.toWellFormed(),
    })),
  ];
}

/** `closing` is a last user message that is no part of the conversation. */
export function toMessages(options: {
  system: string;
  turns: SavedTurn[];
  needsReasoning: boolean;
  closing?: string;
}): JsonObject[] {
  const messages: JsonObject[] = [{ role: 'system', content: options.system.toWellFormed() }];
  const handBack = (): void => {
    if (messages.at(-1)?.role === 'assistant') messages.push(GO_ON);
  };
  for (const turn of options.turns) {
    messages.push(userMessage(turn.user_input.content));
    for (const step of turn.agent_loop_step) {
      const next = stepMessages(step, options.needsReasoning);
      if (next.length > 0) handBack();
      messages.push(...next);
    }
  }
  if (options.closing) messages.push({ role: 'user', content: options.closing });
  handBack();
  return messages;
}
