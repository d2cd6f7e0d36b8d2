import { dirname, join, relative, resolve } from 'node:path';
import { clipBytes, errorMessage } from '../../../protocol/text.ts';
import type { Section } from '../state/snapshot.ts';
import type { ProjectFiles } from './project-files.ts';

/** In each folder, the first of these that has any text. */
export const INSTRUCTION_FILES = ['AGENTS.md', 'CLAUDE.md', '.claude/CLAUDE.md'];
const MAX_INSTRUCTION_BYTES = 32 * 1024;
const MAX_IMPORTS = 20;
const IMPORT_LINE = /^(?:[-*] )?@([\w./-]+)[ \t]*$/gm;
const NESTED =
  "Where the project's instructions below disagree, the later holds. A subfolder may have an AGENTS.md or CLAUDE.md of its own: read it before " +
  'you change files there.';

type Tell = (news: string) => void;

/** A line that is only `@path` stands for that file, once. */
function withImports(project: ProjectFiles, path: string, text: string, seen: Set<string>): string {
  return text.replace(IMPORT_LINE, (line, name: string) => {
    const target = resolve(dirname(path), name);
    if (seen.has(target) || seen.size > MAX_IMPORTS) return line;
    seen.add(target);
    try {
      return withImports(project, target, project.read(target) ?? '', seen) || line;
    } catch {
      return line;
    }
  });
}

function instructionsIn(project: ProjectFiles, folder: string, tell: Tell): Section[] {
  for (const path of INSTRUCTION_FILES.map((name) => join(folder, name))) {
    try {
      const text = withImports(project, path, project.read(path) ?? '', new Set([path]));
      if (!text.trim()) continue;
      const kept = clipBytes(text, MAX_INSTRUCTION_BYTES);
      const rest = kept === text ? '' : `\n\n[The file goes on. Read the rest from ${path}.]`;
      const title = `The project's instructions (${relative(project.workspace, path)})`;
      return [{ name: 'project', title, text: kept + rest }];
    } catch (error) {
      tell(`${path} is not used: ${errorMessage(error)}`);
    }
  }
  return [];
}

/** From the root of the repository down to the workspace. */
export function readInstructions(project: ProjectFiles, tell: Tell): Section[] {
  const sections = project.folders.flatMap((folder) => instructionsIn(project, folder, tell));
  return sections.length > 0 ? [{ name: 'project', title: 'Instructions', text: NESTED }, ...sections] : [];
}
