import { z } from 'zod';
import { formatToolText } from '../../../protocol/tool-text.ts';
import { type Recipe, recipeText } from '../prompts/recipes.ts';
import type { Section } from '../state/snapshot.ts';
import { defineTool, type Tool } from './tool.ts';

export function skillsSection(skills: Recipe[]): Section {
  const lines = skills.map(({ name, description }) => `- ${name}: ${description}`);
  const lead = 'When a task is of the kind that one of these describes, load it with use_skill first, and follow it.';
  return { name: 'skills', title: 'Skills', text: lines.length > 0 ? [lead, ...lines].join('\n') : '' };
}

export function useSkillTool(skills: Recipe[]): Tool {
  return defineTool({
    name: 'use_skill',
    description: "Load the instructions of one of the project's skills.",
    schema: z.strictObject({ name: z.string() }),
    type: 'read_only',
    async run({ name }) {
      const skill = skills.find((each) => each.name === name);
      if (!skill) throw new Error(`there is no such skill; use one of: ${skills.map((each) => each.name).join(', ')}`);
      return formatToolText({ fields: { name }, blocks: [{ name: 'instructions', body: recipeText(skill, '') }] });
    },
  });
}
