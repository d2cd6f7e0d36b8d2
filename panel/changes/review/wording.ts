import type { ChangedFile } from '../../../protocol/changes.ts';
import { revealHidden } from '../../../protocol/text.ts';

const MODES: Record<string, string> = {
  100644: 'plain file',
  100755: 'executable',
  120000: 'symbolic link',
  160000: 'submodule',
};

/** A name cannot pass for another through characters that do not show. */
export function readablePath(path: string): string {
  return revealHidden(path).replaceAll('\n', '⟨U+000A⟩').replaceAll('\t', '⟨U+0009⟩');
}

/** What a file's lines do not show. */
export function factsOfFile({ status, oldPath, oldMode, newMode }: ChangedFile): string[] {
  const name = (mode: string): string => MODES[mode] ?? mode;
  const facts: string[] = [];
  if (status === 'added') facts.push('Added');
  if (status === 'deleted') facts.push('Deleted');
  if (oldPath) facts.push(`Renamed from ${readablePath(oldPath)}`);
  const mode = newMode ?? oldMode;
  if (oldMode && newMode && oldMode !== newMode) facts.push(`${name(oldMode)} → ${name(newMode)}`);
  else if (mode && mode !== '100644') facts.push(name(mode));
  return facts;
}
