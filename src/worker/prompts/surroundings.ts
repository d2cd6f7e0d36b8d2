import type { WorkerSettings } from '../settings/load.ts';
import type { Section } from '../state/snapshot.ts';
import { CONFINEMENT_SECTION } from './confinement.ts';

/** Where the model works. */
export function describeSurroundings(settings: WorkerSettings): Section[] {
  const { platform, software } = settings.worker.environment;
  const facts = [
    `Workspace: ${settings.paths.workspace}`,
    `Relative paths start at: ${process.cwd()}`,
    `Platform: ${platform || `${process.platform} ${process.arch}`}`,
    ...(software.length > 0 ? [`Software: ${software.join(', ')}`] : []),
  ];
  return [
    { name: 'environment', title: 'Environment', text: facts.map((fact) => `- ${fact}`).join('\n') },
    CONFINEMENT_SECTION,
  ];
}
