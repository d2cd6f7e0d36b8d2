/** What `list_files` and `search_text` share. */

import { stat } from 'node:fs/promises';
import { osString } from '../../../protocol/field-schemas.ts';
import type { ToolBlock } from '../../../protocol/tool-text.ts';
import { type CheckedPath, holdChecked, MAX_OUTPUT_BYTES, pathSchema } from './files.ts';
import { type RipgrepEnd, TIME_LIMIT_MS } from './ripgrep.ts';
import type { SearchScope } from './search-scope.ts';

export const folderSchema = pathSchema.default('.');
export const globSchema = osString
  .max(500)
  // Each group multiplies the work for every file.
  .refine((glob) => glob.split('{').length <= 4 && glob.split(',').length <= 33, 'has too many alternatives')
  .optional()
  .describe('A glob such as "*.ts" (at any depth) or "src/**/*.ts".');

export async function isFolder(path: CheckedPath): Promise<boolean> {
  using held = holdChecked(path);
  return (await stat(held.path)).isDirectory();
}

/** Collects lines until it is full. */
export class Listing {
  readonly lines: string[] = [];
  isFull = false;
  #room = MAX_OUTPUT_BYTES;

  constructor(private readonly limit: number) {}

  add(line: string): void {
    this.#room -= Buffer.byteLength(line) + 1;
    if (this.lines.length === this.limit || this.#room < 0) this.isFull = true;
    else this.lines.push(`${line}\n`);
  }

  block(name: string): ToolBlock {
    return { name, body: this.lines.join(''), truncated: this.isFull };
  }

  /** The fields that say what the lines leave out. */
  caveats({ how, complaints }: RipgrepEnd, scope: SearchScope | null, unreadable = 0): Record<string, unknown> {
    const isCut = this.isFull || how !== 'complete';
    const hints = [
      how === 'late' && `It was stopped after ${TIME_LIMIT_MS / 1000} s.`,
      isCut && 'There is more. Narrow the path or the pattern.',
      scope?.obeysIgnoreRules === false && this.lines.length > 0 && 'Git ignores these files.',
    ];
    const skipped = complaints.split('\n').filter(Boolean).length + unreadable;
    return { files_skipped: skipped || undefined, output_truncated: isCut, hint: hints.filter(Boolean).join(' ') };
  }
}
