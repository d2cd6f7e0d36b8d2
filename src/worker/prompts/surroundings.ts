import { basename, dirname, join } from 'node:path';
import { clipBytes } from '../../../protocol/text.ts';
import { realPath } from '../../system/real-path.ts';
import type { WorkerSettings } from '../settings/load.ts';
import type { Section } from '../state/snapshot.ts';
import { readRegularFile } from '../tools/files.ts';
import type { ToolWorkspace } from '../tools/workspace.ts';

const MAX_INSTRUCTION_BYTES = 32 * 1024;

async function projectInstructions(path: string, workspace: ToolWorkspace): Promise<string> {
  // A repository could link this name to a private file, which would then go to the provider unasked.
  const linked = realPath(path) !== join(realPath(dirname(path)), basename(path));
  if (linked && workspace.securityOf([path]) !== 'trusted') return '';
  const text = new TextDecoder().decode(await readRegularFile(path).catch(() => undefined)).replaceAll('\r\n', '\n');
  const kept = clipBytes(text, MAX_INSTRUCTION_BYTES);
  return kept === text ? text : `${kept}\n\n[The file goes on. Read the rest from ${path}.]`;
}

/** The parts of the system prompt that are read anew for each run: environment hints and `AGENTS.md`. */
export async function describeSurroundings(settings: WorkerSettings, workspace: ToolWorkspace): Promise<Section[]> {
  const { platform, software } = settings.worker.environment;
  const facts = [
    `Workspace: ${settings.paths.workspace}`,
    `Relative paths start at: ${process.cwd()}`,
    `Platform: ${platform || `${process.platform} ${process.arch}`}`,
    ...(software.length > 0 ? [`Software: ${software.join(', ')}`] : []),
  ];
  const instructions = await projectInstructions(join(settings.paths.workspace, 'AGENTS.md'), workspace);
  return [
    { name: 'environment', title: 'Environment', text: facts.map((fact) => `- ${fact}`).join('\n') },
    { name: 'project', title: "The project's instructions (AGENTS.md)", text: instructions },
  ];
}
