import { z } from 'zod';
import { type InputPart, textPart } from '../../../protocol/content.ts';
import { readText } from '../../../protocol/read-events.ts';
import { formatToolText } from '../../../protocol/tool-text.ts';
import { type CheckedPath, pathSchema, readRegularFile } from '../tools/files.ts';
import { defineTool, grantedPath, type Tool } from '../tools/tool.ts';
import { userMessage } from './messages.ts';
import type { Provider } from './provider.ts';

const MAX_IMAGES = 8;
const MAX_IMAGE_BYTES = 20 * 1024 * 1024;
const DEFAULT_PROMPT = 'You are the eyes of another agent. Answer its request from the images, precisely and in text.';

async function imagePart(path: CheckedPath): Promise<InputPart> {
  const { type } = Bun.file(path.given.toLowerCase());
  if (!/^image\/(png|jpeg|gif|webp)$/.test(type))
    throw new Error(`${path.given} is not a PNG, JPEG, GIF or WebP image`);
  const bytes = await readRegularFile(path, MAX_IMAGE_BYTES);
  return { type: 'external_ref', modality: 'image', raw: `data:${type};base64,${bytes.toString('base64')}` };
}

export function modalityAssistTool(assistant: Provider): Tool {
  return defineTool({
    name: 'modality_assist',
    description: 'Have a vision model look at image files and answer a request about them. It sees nothing else.',
    schema: z.strictObject({
      request: z.string().min(1),
      path: z.array(pathSchema).min(1).max(MAX_IMAGES),
      system_prompt: z.string().optional(),
      extra_modality: z.enum(['vision']).default('vision'),
    }),
    type: 'read_only',
    async run({ request, path, system_prompt }, { signal }, grant) {
      const images = await Promise.all(path.map((given) => imagePart(grantedPath(grant, given))));
      const system = { role: 'system', content: system_prompt || DEFAULT_PROMPT };
      const messages = [system, userMessage([textPart(request), ...images])];
      const body = readText((await assistant.complete({ messages, signal })).content);
      if (!body.trim()) throw new Error('the vision model gave no answer');
      return formatToolText({ fields: { image_count: images.length }, blocks: [{ name: 'answer', body }] });
    },
  });
}
