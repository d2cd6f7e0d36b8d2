/** Skills and slash commands: Markdown that is kept out of the conversation until someone calls for it by name. */
import { dirname, join } from 'node:path';
import { clipBytes, errorMessage } from '../../../protocol/text.ts';
import { splitFrontMatter } from './front-matter.ts';
import type { ProjectFiles } from './project-files.ts';

/** Of two with one name, the later wins, and so does the one nearer to the workspace. */
const COMMAND_FOLDERS = [
  '.cursor/commands',
  '.opencode/command',
  '.opencode/commands',
  '.claude/commands',
  '.agents/commands',
];
const SKILL_FOLDERS = ['.github/skills', '.opencode/skills', '.codex/skills', '.claude/skills', '.agents/skills'];
const MAX_RECIPES = 200;
const MAX_ENTRIES = 2000;
const MAX_DEPTH = 3;
const MAX_DESCRIPTION_BYTES = 1024;
const MAX_BODY_BYTES = 64 * 1024;
const NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:-]{0,99}$/u;

export type Recipe = {
  kind: 'command' | 'skill';
  name: string;
  description: string;
  hint: string;
  body: string;
  path: string;
  isForModel: boolean;
  isForPeople: boolean;
};

type Candidate = Pick<Recipe, 'kind' | 'name' | 'path'>;

/** A command in a subfolder is `folder:name`. A skill's folder may lie in one that groups several. */
function* candidatesIn(project: ProjectFiles, kind: Recipe['kind'], base: string): Generator<Candidate> {
  const waiting: string[][] = [[]];
  for (const steps of waiting) {
    const names = project.namesIn(join(base, ...steps));
    const skillFile = kind === 'skill' && steps.length > 0 && names.find((name) => name.toLowerCase() === 'skill.md');
    if (skillFile) {
      yield { kind, name: steps.at(-1) ?? '', path: join(base, ...steps, skillFile) };
      continue;
    }
    for (const name of names.filter((each) => !each.startsWith('.'))) {
      const isCommand = kind === 'command' && /\.md$/i.test(name);
      if (isCommand) yield { kind, name: [...steps, name.slice(0, -3)].join(':'), path: join(base, ...steps, name) };
      else if (steps.length < MAX_DEPTH && waiting.length < MAX_ENTRIES) waiting.push([...steps, name]);
    }
  }
}

function recipeOf({ kind, name: fileName, path }: Candidate, text: string): Recipe {
  const { field, body } = splitFrontMatter(text);
  const given = kind === 'skill' ? field('name') : '';
  const name = (NAME.test(given) ? given : fileName.replace(/\s+/g, '-')).normalize();
  if (!NAME.test(name)) throw new Error('its name must be letters, digits and hyphens');
  const firstLine = body.split('\n', 1)[0]?.replace(/^#+\s*/, '') ?? '';
  const kept = clipBytes(body, MAX_BODY_BYTES);
  return {
    ...{ kind, name, path },
    description: clipBytes(field('description') || firstLine, MAX_DESCRIPTION_BYTES),
    hint: clipBytes(field('argument-hint'), 200),
    body: kept === body ? body : `${kept}\n\n[The file goes on. Read the rest from ${path}.]`,
    isForModel: kind === 'skill' && !/^(true|yes)$/i.test(field('disable-model-invocation')),
    isForPeople: !/^(false|no)$/i.test(field('user-invocable')),
  };
}

/** In the order of their names. */
export function readRecipes(project: ProjectFiles, tell: (news: string) => void): Recipe[] {
  const candidates = project.folders.flatMap((folder) => [
    ...COMMAND_FOLDERS.flatMap((base) => [...candidatesIn(project, 'command', join(folder, base))]),
    ...SKILL_FOLDERS.flatMap((base) => [...candidatesIn(project, 'skill', join(folder, base))]),
  ]);
  const found = new Map<string, Recipe>();
  for (const candidate of candidates.slice(-MAX_ENTRIES).reverse()) {
    try {
      const text = project.read(candidate.path);
      const recipe = text?.trim() ? recipeOf(candidate, text) : null;
      if (!recipe || found.has(recipe.name)) continue;
      if (found.size < MAX_RECIPES) found.set(recipe.name, recipe);
      else tell(`Only ${MAX_RECIPES} of the repository's skills and commands are offered.`);
    } catch (error) {
      tell(`${candidate.path} is not used: ${errorMessage(error)}`);
    }
  }
  return [...found.values()].sort((one, other) => (one.name < other.name ? -1 : 1));
}

function wordsOf(text: string): string[] {
  return [...text.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([word, double, single]) => double ?? single ?? word);
}

/** Agents disagree on whether the first word is `$0` or `$1`, so a text that has no `$0` counts from 1. */
function withArguments(body: string, given: string): string {
  const words = wordsOf(given);
  const first = /\$0(?![\w.,]\d|\w)/.test(body) ? 0 : 1;
  const unused = new Set(words.keys());
  const take = (position: number): string | undefined => {
    unused.delete(position);
    return words[position];
  };
  const filled = body.replace(
    /\$ARGUMENTS(?:\[(\d+)\])?|\$(\d)(?![.,]?\d)/g,
    (whole, index?: string, digit?: string) => {
      if (digit !== undefined) return take(Number(digit) - first) ?? whole;
      if (index !== undefined) return take(Number(index)) ?? '';
      unused.clear();
      return given;
    },
  );
  return unused.size === 0 ? filled : `${filled}\n\nArguments: ${given}`;
}

/** What the model reads. Nothing in it is run here: a command goes through approval like any other. */
export function recipeText({ kind, body, path }: Recipe, given: string): string {
  const folder = dirname(path);
  const notes = [
    kind === 'skill' && `Paths in this skill start at ${folder}.`,
    /!`[^`\n]+`/.test(body) && 'Each !`command` above stands for its output: run it first.',
  ];
  const text = body.replaceAll('${CLAUDE_SKILL_DIR}', () => folder);
  return [given || kind === 'command' ? withArguments(text, given) : text, ...notes].filter(Boolean).join('\n\n');
}

/** `null` unless the message starts with the name of one. A path such as `/etc/hosts` is an ordinary message. */
export function expandMessage(text: string, recipes: () => Recipe[]): string | null {
  const [, name, given = ''] = /^\s*\/([^\s/]+)(?:\s+(.*))?$/s.exec(text) ?? [];
  const recipe = name && recipes().find((each) => each.isForPeople && each.name === name.normalize());
  return recipe ? recipeText(recipe, given.trim()) : null;
}
