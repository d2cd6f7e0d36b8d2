/** Content, usage and plans, between the worker's forms and the agent's. */
import type { ContentBlock, PromptCapabilities, PromptResponse } from '@agentclientprotocol/sdk';
import type { InputPart } from '../../../protocol/content.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import type { Cost } from '../../../protocol/worker-data.ts';

/** `null` for a part that this agent cannot take. */
export function toBlock({ type, modality, raw }: InputPart, accepts: PromptCapabilities): ContentBlock | null {
  if (type === 'binary') return null;
  if (type === 'text') return { type: 'text', text: raw.toWellFormed() };
  if (!raw.startsWith('data:')) return { type: 'resource_link', uri: raw, name: raw };
  const [head, mimeType] = /^data:([^;,]+)[^,]*;base64,/.exec(raw) ?? [];
  if (!head || !mimeType) return null;
  const data = raw.slice(head.length);
  if (modality === 'image' || modality === 'audio')
    return accepts[modality] ? { type: modality, mimeType, data } : null;
  return accepts.embeddedContext ? { type: 'resource', resource: { uri: 'attachment:', mimeType, blob: data } } : null;
}

export function blockText(block: ContentBlock): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'resource_link':
      return block.uri;
    case 'resource':
      return 'text' in block.resource ? block.resource.text : block.resource.uri;
    default:
      return `[${block.type} left out]`;
  }
}

/** Agents report `usage` although the stable protocol does not name it yet. They count cached tokens apart. */
export function readAgentCost(response: PromptResponse): Cost | undefined {
  const usage = asObject(asObject(response).usage);
  const { inputTokens: input, outputTokens: output } = usage;
  if (typeof input !== 'number' || typeof output !== 'number') return undefined;
  const count = (name: string): number => Number(usage[name]) || 0;
  const cache_hit = count('cachedReadTokens');
  return {
    prompt: input + cache_hit + count('cachedWriteTokens'),
    generated: output + count('thoughtTokens'),
    cache_hit,
  };
}

export function planMarkdown(entries: unknown[]): string {
  return entries
    .map(asObject)
    .map(({ content, status }) => {
      const text = asString(content).replace(/\s+/g, ' ').trim();
      return `- [${status === 'completed' ? 'x' : ' '}] ${text}${status === 'in_progress' ? ' *(in progress)*' : ''}\n`;
    })
    .join('');
}
