import { z } from 'zod';
import { errorMessage } from '../../../protocol/text.ts';
import { formatToolText } from '../../../protocol/tool-text.ts';
import { pathSchema, readRegularFile } from './files.ts';
import { defineTool, grantedPath, type Tool } from './tool.ts';

/** The most that every provider takes, also in a conversation with many images. */
const MAX_SIDE = 2000;
const MAX_LOSSLESS_BYTES = 1024 * 1024;
const MAX_PIXELS = 100_000_000;

export type ModelImage = { url: string; width: number; height: number; isScaled: boolean };

/** Always encoded anew: an image that a provider cannot read would fail every later request. */
export async function imageForModel(bytes: Buffer): Promise<ModelImage> {
  const open = (): Bun.Image =>
    new Bun.Image(bytes, { maxPixels: MAX_PIXELS }).resize(MAX_SIDE, MAX_SIDE, {
      fit: 'inside',
      withoutEnlargement: true,
    });
  try {
    const { width, height, format } = await new Bun.Image(bytes, { maxPixels: MAX_PIXELS }).metadata();
    const lossless = format === 'jpeg' ? null : await open().png().buffer();
    const isSmall = lossless !== null && lossless.length <= MAX_LOSSLESS_BYTES;
    const [type, encoded] = isSmall ? ['png', lossless] : ['jpeg', await open().jpeg({ quality: 80 }).buffer()];
    const url = `data:image/${type};base64,${encoded.toString('base64')}`;
    return { url, width, height, isScaled: Math.max(width, height) > MAX_SIDE };
  } catch (error) {
    throw new Error(`it cannot be read as a PNG, JPEG, GIF or WebP image (${errorMessage(error)})`);
  }
}

export function imageFields({ width, height, isScaled }: ModelImage): Record<string, unknown> {
  return { width, height, shown: isScaled ? `scaled down to fit ${MAX_SIDE} pixels` : undefined };
}

export function readImageTool(): Tool {
  return defineTool({
    name: 'read_image',
    description: 'Look at a PNG, JPEG, GIF or WebP file, such as a screenshot.',
    schema: z.strictObject({ path: pathSchema }),
    type: 'read_only',
    async run({ path }, _, grant) {
      const image = await imageForModel(await readRegularFile(grantedPath(grant, path)));
      return { text: formatToolText({ fields: { path, ...imageFields(image) } }), images: [image.url] };
    },
  });
}
