import { join } from 'node:path';
import { clipBytes } from '../../../protocol/text.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { realPath } from '../../system/real-path.ts';
import type { ConfinementPolicy } from '../sandbox/policy/policy.ts';
import type { WorkerSettings } from '../settings/load.ts';
import type { Section } from '../state/snapshot.ts';
import { readRegularFile } from '../tools/files.ts';
import { CONFINEMENT_SECTION } from './confinement.ts';

const MAX_INSTRUCTION_BYTES = 32 * 1024;

async function projectInstructions(path: string, policy: ConfinementPolicy): Promise<string> {
  // A repository could link this name to a private file, which would then go to the provider unasked.
  const real = realPath(path);
  if (!liesWithin(policy.workspace, real) || policy.readRefusal(real)) return '';
  const text = new TextDecoder()
    .decode(await readRegularFile({ given: path, real }).catch(() => undefined))
    .replaceAll('\r\n', '\n');
  const kept = clipBytes(text, MAX_INSTRUCTION_BYTES);
  return kept === text ? text : `${kept}\n\n[The file goes on. Read the rest from ${path}.]`;
}

/** The parts of the system prompt that are read anew for each run: environment hints and `AGENTS.md`. */
export async function describeSurroundings(settings: WorkerSettings, policy: ConfinementPolicy): Promise<Section[]> {
  const { platform, software } = settings.worker.environment;
  const facts = [
    `Workspace: ${settings.paths.workspace}`,
    `Relative paths start at: ${process.cwd()}`,
    `Platform: ${platform || `${process.platform} ${process.arch}`}`,
    ...(software.length > 0 ? [`Software: ${software.join(', ')}`] : []),
  ];
  const instructions = await projectInstructions(join(settings.paths.workspace, 'AGENTS.md'), policy);
  return [
    { name: 'environment', title: 'Environment', text: facts.map((fact) => `- ${fact}`).join('\n') },
    CONFINEMENT_SECTION,
    { name: 'project', title: "The project's instructions (AGENTS.md)", text: instructions },
  ];
}
