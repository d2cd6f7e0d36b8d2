/** Content, usage and plans, between the worker's forms and the agent's. */
import type { AvailableCommand, ContentBlock, PromptCapabilities } from '@agentclientprotocol/sdk';
import type { InputPart } from '../../../protocol/content.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';
import type { Cost, SlashCommand } from '../../../protocol/worker-data.ts';
import type { AgentDialect } from '../../agents/profile.ts';

const MAX_COMMANDS = 1000;

/** `null` for a part that this agent cannot take. */
export function toBlock({ type, modality, raw }: InputPart, accepts: PromptCapabilities): ContentBlock | null {
  if (type === 'binary') return null;
  if (type === 'text') return { type: 'text', text: raw.toWellFormed() };
  if (!raw.startsWith('data:')) return { type: 'resource_link', uri: raw, name: raw };
  const [head, mimeType] = /^data:([^;,]+)(?:;[^,]*)?;base64,/.exec(raw) ?? [];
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

/** Agents report `usage` although the stable protocol does not name it yet. */
export function readAgentCost(report: unknown, dialect: AgentDialect | undefined): Cost | undefined {
  const usage = asObject(asObject(report).usage);
  const { inputTokens: input, outputTokens: output } = usage;
  if (typeof input !== 'number' || typeof output !== 'number' || input + output === 0) return undefined;
  const count = (name: string): number => Number(usage[name]) || 0;
  const includes = dialect?.usageIncludes ?? [];
  const cache_hit = count('cachedReadTokens');
  return {
    prompt: input + (includes.includes('cached') ? 0 : cache_hit + count('cachedWriteTokens')),
    generated: output + (includes.includes('thought') ? 0 : count('thoughtTokens')),
    cache_hit,
  };
}

export function readCommands(commands: AvailableCommand[]): SlashCommand[] {
  return commands.slice(0, MAX_COMMANDS).map(({ name, description, input }) => ({
    name: clipBytes(name, 200),
    description: clipBytes(description, 500),
    ...(input?.hint && { hint: clipBytes(input.hint, 200) }),
  }));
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
