import { existsSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { z } from 'zod';
import { DATA_DIR_VARIABLE } from '../../../protocol/extensions.ts';
import type { WorkerSettings } from '../settings/load.ts';
import { parseYaml, readYaml } from '../settings/yaml-file.ts';
import { renderSections, type Section, sectionSchema } from '../state/snapshot.ts';
import codingAgent from './coding_agent.yaml' with { type: 'text' };
import generalAgent from './general_agent.yaml' with { type: 'text' };
import autoCompact from './operations/auto_compact.yaml' with { type: 'text' };
import autoCompactContinue from './operations/auto_compact_continue.yaml' with { type: 'text' };
import compact from './operations/compact.yaml' with { type: 'text' };

export type Prompts = { system: Section[]; compact: string; autoCompact: string; resume: string };

const EMBEDDED = new Map<string, string>([
  ['prompts/coding_agent.yaml', codingAgent],
  ['prompts/default.yaml', codingAgent],
  ['prompts/general_agent.yaml', generalAgent],
  ['prompts/operations/compact.yaml', compact],
  ['prompts/operations/auto_compact.yaml', autoCompact],
  ['prompts/operations/auto_compact_continue.yaml', autoCompactContinue],
]);

const promptSchema = z.object({
  sections: z
    .array(sectionSchema)
    .refine((sections) => sections.some((section) => section.text.trim()), 'must hold some text'),
});

export function isBuiltInPrompt(name: string): boolean {
  return EMBEDDED.has(normalize(name));
}

/** A file in the hub's data directory wins over one beside the executable, and that over the embedded prompt. */
export function promptPlaces(name: string, dataDir: string | undefined): string[] {
  return [dataDir, dirname(process.execPath)].flatMap((root) => (root ? join(root, name) : []));
}

export function loadPrompts(settings: WorkerSettings): Prompts {
  const load = (key: keyof WorkerSettings['worker'] & `${string}_file`): Section[] => {
    const name = normalize(settings.worker[key]);
    const places = promptPlaces(name, process.env[DATA_DIR_VARIABLE]);
    const path = places.find(existsSync);
    if (path) return readYaml(path).read(promptSchema).sections;
    const embedded = EMBEDDED.get(name);
    if (embedded) return parseYaml(name, embedded).read(promptSchema).sections;
    throw settings.file.problem(['worker', key], `"${name}" is neither built in nor a file at ${places.join(' or ')}`);
  };
  return {
    system: load('system_prompt_file'),
    compact: renderSections(load('compact_prompt_file')),
    autoCompact: renderSections(load('auto_compact_prompt_file')),
    resume: renderSections(load('auto_compact_continue_prompt_file')),
  };
}
