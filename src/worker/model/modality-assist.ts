import { z } from 'zod';
import { formatToolText } from '../../../protocol/tool-text.ts';
import type { Part, Prompt } from '../../model-api/core/api.ts';
import { type CheckedPath, pathSchema, readRegularFile } from '../tools/files.ts';
import { defineTool, grantedPath, type Tool } from '../tools/tool.ts';
import type { Emit } from '../wire/events.ts';
import type { Provider } from './provider.ts';

const MAX_IMAGES = 8;
const MAX_IMAGE_BYTES = 20 * 1024 * 1024;
const DEFAULT_PROMPT = 'You are the eyes of another agent. Answer its request from the images, precisely and in text.';

async function imagePart(path: CheckedPath): Promise<Part> {
  const { type } = Bun.file(path.given.toLowerCase());
  if (!/^image\/(png|jpeg|gif|webp)$/.test(type))
    throw new Error(`${path.given} is not a PNG, JPEG, GIF or WebP image`);
  const bytes = await readRegularFile(path, MAX_IMAGE_BYTES);
  return { type: 'image', url: `data:${type};base64,${bytes.toString('base64')}` };
}

export function modalityAssistTool(assistant: Provider, emit: Emit): Tool {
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
      const parts: Part[] = [{ type: 'text', text: request.toWellFormed() }, ...images];
      const system = system_prompt?.trim().toWellFormed() || DEFAULT_PROMPT;
      const prompt: Prompt = { system, tools: [], messages: [{ role: 'user', parts }] };
      const { reply, cost } = await assistant.complete({ prompt, size: 0, signal });
      emit('model_cost', { purpose: 'vision', cost });
      const body = reply.text;
      const truncated = reply.ending === 'cut';
      if (!body.trim()) throw new Error('the vision model gave no answer');
      return formatToolText({ fields: { image_count: images.length }, blocks: [{ name: 'answer', body, truncated }] });
    },
  });
}
