import type { Stats } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { z } from 'zod';
import { realPath } from '../../system/real-path.ts';

export const MAX_FILE_BYTES = 64 * 1024 * 1024;
/** The most text that one call of a reading tool gives the model. */
export const MAX_OUTPUT_BYTES = 64 * 1024;

/** A string that the operating system can take. */
export const osString = z.string().refine((text) => !text.includes('\0'), 'must not hold a NUL character');
export const pathSchema = osString
  .min(1)
  .refine((path) => !/^~(\/|$)/.test(path), 'must be written in full: "~" is not expanded');

export function statOf(path: string): Promise<Stats> {
  return stat(realPath(path)).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? new Error(`${path} does not exist`) : error;
  });
}

/** Refuses pipes and devices, whose reading might never end. */
export async function readRegularFile(path: string, maxBytes: number = MAX_FILE_BYTES): Promise<Buffer> {
  const real = realPath(path);
  const stats = await statOf(path);
  if (!stats.isFile()) throw new Error(`${path} is ${stats.isDirectory() ? 'a directory' : 'not a regular file'}`);
  if (stats.size > maxBytes) throw new Error(`${path} is larger than ${maxBytes} bytes; use a command on it instead`);
  return readFile(real);
}
