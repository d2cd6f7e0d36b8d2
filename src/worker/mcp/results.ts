import type { CallToolResult } from '@modelcontextprotocol/client';
import { mayBeRounded } from '../../../protocol/json.ts';
import { clipBytes, errorMessage } from '../../../protocol/text.ts';
import { formatToolText } from '../../../protocol/tool-text.ts';
import { MAX_OUTPUT_BYTES } from '../tools/files.ts';
import { imageForModel } from '../tools/images.ts';
import type { ToolOutput } from '../tools/tool.ts';

const MAX_IMAGES = 8;

/** The SDK's parser has dropped such a number's last digits, and as an id it would name something else. */
function markRounded(_key: string, value: unknown): unknown {
  return mayBeRounded(value) ? `about ${value.toExponential()} (too long to be read exactly)` : value;
}

/** Throws what the server calls an error. */
export async function outputOf(
  { content = [], structuredContent, isError }: CallToolResult,
  redact: (text: string) => string,
): Promise<ToolOutput> {
  const images: string[] = [];
  async function addImage(base64: string): Promise<string> {
    try {
      if (images.length === MAX_IMAGES) throw new Error(`a result shows at most ${MAX_IMAGES}`);
      images.push((await imageForModel(Buffer.from(base64, 'base64'))).url);
      return `[Image ${images.length}]`;
    } catch (error) {
      return `[An image was left out: ${errorMessage(error)}]`;
    }
  }

  const texts: string[] = [];
  for (const part of content) {
    if (part.type === 'text') texts.push(part.text);
    else if (part.type === 'image') texts.push(await addImage(part.data));
    else if (part.type === 'resource_link') texts.push(`[${part.name}](${part.uri}) ${part.description ?? ''}`.trim());
    else if (part.type !== 'resource') texts.push(`[Left out: ${part.mimeType}]`);
    else if ('text' in part.resource) texts.push(`${part.resource.uri}:\n${part.resource.text}`);
    else if (part.resource.mimeType?.startsWith('image/')) texts.push(await addImage(part.resource.blob));
    else texts.push(`[Left out: the binary content of ${part.resource.uri}]`);
  }
  // A server may sum up in its text what only the structured part holds, or may repeat it there.
  const isRepeated = texts.some(
    (text) => /^\s*[[{]/.test(text) || Object.values(structuredContent ?? {}).includes(text),
  );
  if (structuredContent !== undefined && !isRepeated) texts.push(JSON.stringify(structuredContent, markRounded));

  const whole = redact(texts.join('\n'));
  const body = clipBytes(whole, MAX_OUTPUT_BYTES);
  if (isError) throw new Error(body || 'the server reported an error');
  const truncated = body !== whole;
  const hint = truncated ? 'The result was cut. Ask the tool for less.' : undefined;
  return { text: formatToolText({ fields: { hint }, blocks: [{ name: 'result', body, truncated }] }), images };
}
