import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellQuote } from '../../protocol/shell-quoting.ts';
import { lockFile } from '../system/flock.ts';
import { replaceFile } from '../system/replace-file.ts';
import { installedEntryAt } from './files.ts';

const BEGIN = '# >>> simplex-hub managed worker PATH >>>';
const END = '# <<< simplex-hub managed worker PATH <<<';
const MAX_BYTES = 4 * 1024 * 1024;

export function exportLine(bin: string): string {
  return `export PATH=${shellQuote(bin)}:"$PATH"`;
}

/** `text` with exactly one managed block, which adds `bin` to PATH. Every other line keeps its bytes. */
export function withPathBlock(text: string, bin: string, file: string): string {
  const block = `${BEGIN}\n${exportLine(bin)}\n${END}\n`;
  const bom = text.startsWith('\uFEFF') ? '\uFEFF' : '';
  const fault = (line: number, cause: string): Error => new Error(`${file}:${line}: ${cause}; mend it by hand`);
  let result = '';
  let openedAt = 0;
  let placed = false;

  for (const [index, line] of text
    .slice(bom.length)
    .split(/(?<=\n)/)
    .entries()) {
    const bare = line.replace(/\r?\n?$/, '');
    if (bare === BEGIN) {
      if (openedAt) throw fault(index + 1, 'a managed block starts inside another');
      openedAt = index + 1;
    } else if (bare === END) {
      if (!openedAt) throw fault(index + 1, 'a managed block ends without having started');
      if (!placed) result += block;
      placed = true;
      openedAt = 0;
    } else if (bare.includes(BEGIN) || bare.includes(END)) {
      throw fault(index + 1, "a managed block's marker shares its line with other text");
    } else if (!openedAt) {
      result += line;
    }
  }
  if (openedAt) throw fault(openedAt, 'a managed block never ends');
  if (placed) return bom + result;
  return bom + result + (result === '' || result.endsWith('\n') ? '' : '\n') + block;
}

function readStrictly(file: string): string {
  const bytes = readFileSync(file);
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw new Error(`${file} is not UTF-8; edit it by hand`);
  }
}

/** Puts `bin` on PATH in `~/.bashrc`, and tells whether the file changed. */
export function updateBashrc(home: string, bin: string): boolean {
  if (bin.includes(':')) throw new Error('PATH cannot hold a directory with ":" in its name');
  const file = join(home, '.bashrc');
  using _lock = lockFile(join(home, '.simplex-hub-bashrc.lock'), `another installer is editing ${file}`);

  const found = installedEntryAt(file);
  if (found && !found.isFile()) throw new Error(`${file} is a symbolic link or not a regular file; edit it by hand`);
  if (found && found.size > MAX_BYTES) throw new Error(`${file} is larger than 4 MiB; edit it by hand`);
  const before = found ? readStrictly(file) : '';
  const after = withPathBlock(before, bin, file);
  if (after !== before) replaceFile(file, after, { like: { mode: found ? found.mode & 0o7777 : 0o600 }, synced: true });
  return after !== before;
}
