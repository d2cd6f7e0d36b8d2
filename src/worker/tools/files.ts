import { readdirSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { osString } from '../../../protocol/field-schemas.ts';
import { revealHidden } from '../../../protocol/text.ts';
import { systemCode } from '../../system/errors.ts';
import { type HeldPath, holdPath, namingRealPath } from '../sandbox/policy/held-open.ts';
import { skeletonOf } from './near-miss.ts';

export const MAX_FILE_BYTES = 64 * 1024 * 1024;
/** The most text that one call of a reading tool gives the model. */
export const MAX_OUTPUT_BYTES = 64 * 1024;

export const pathSchema = osString
  .min(1)
  .refine((path) => !/^~(\/|$)/.test(path), 'must be written in full: "~" is not expanded');

/** A path as the model wrote it, and where that led when it was checked. */
export type CheckedPath = { given: string; real: string };

/** Such as a screenshot's name, with a narrow no-break space where the model wrote a plain one. */
function lookAlikeOf(real: string): string {
  try {
    using folder = holdPath(dirname(real));
    const wanted = skeletonOf(basename(real));
    const twin = readdirSync(folder.path).find((name) => skeletonOf(name) === wanted);
    if (!twin) return '';
    const spelled = revealHidden(twin).replace(
      /\p{M}/gu,
      (mark) => `⟨U+${mark.charCodeAt(0).toString(16).padStart(4, '0')}⟩`,
    );
    return `, but a name that looks like it does: "${twin}"${spelled === twin ? '' : `, which is ${spelled}`}`;
  } catch {
    return '';
  }
}

export function holdChecked({ given, real }: CheckedPath): HeldPath {
  try {
    return holdPath(real);
  } catch (error) {
    throw systemCode(error) === 'ENOENT' ? new Error(`${given} does not exist${lookAlikeOf(real)}`) : error;
  }
}

/** Refuses pipes and devices, whose reading might never end. */
export async function readRegularFile(path: CheckedPath, maxBytes: number = MAX_FILE_BYTES): Promise<Buffer> {
  using file = holdChecked(path);
  const { given, real } = path;
  try {
    const stats = await stat(file.path);
    if (!stats.isFile()) throw new Error(`${given} is ${stats.isDirectory() ? 'a directory' : 'not a regular file'}`);
    if (stats.size > maxBytes)
      throw new Error(`${given} is larger than ${maxBytes} bytes; use a command on it instead`);
    return await readFile(file.path);
  } catch (error) {
    throw namingRealPath(error, file, real);
  }
}
