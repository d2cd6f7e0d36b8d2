/** What a repository's own settings would make an agent start or send elsewhere: hooks, plugins, servers, variables. */
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { parse } from 'jsonc-parser';
import { asObject, isObject, type JsonObject } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { AgentProfile, ProjectSetting } from '../../agents/profile.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { realPath } from '../../system/real-path.ts';
import { shownValue } from '../mcp/project-servers.ts';
import { ProjectFiles } from '../prompts/project-files.ts';
import { entryAt } from '../sandbox/policy/paths.ts';
import type { ConfinementPolicy } from '../sandbox/policy/policy.ts';

const MAX_DEPTH = 6;
const MAX_ENTRIES = 10_000;
const MAX_SCRIPT_BYTES = 4 * 1024 * 1024;
const SCRIPT = 'a program of the repository';

/** `what` is the part of the file that matters. `folder` is where the settings hold. */
type Finding = { folder: string; path: string; what: unknown };

function only(settings: unknown, isKept: (key: string) => boolean): JsonObject | undefined {
  const kept = Object.entries(asObject(settings)).filter(([key]) => isKept(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** Agents forgive front matter that is no YAML, so such a one counts if it may spell a key. */
function inFrontMatter(text: string, keys: string[]): unknown {
  const [, matter = ''] = /^\s*---(.*?)\n---/s.exec(text) ?? [];
  try {
    return only(Bun.YAML.parse(matter), (key) => keys.includes(key));
  } catch {
    return [...keys, '\\'].some((word) => matter.includes(word)) ? matter : undefined;
  }
}

function judge(project: ProjectFiles, path: string, { harmless, frontMatter }: ProjectSetting): unknown {
  if (!harmless && !frontMatter) return SCRIPT;
  try {
    const text = project.read(path);
    if (text === null) return entryAt(realPath(path))?.isFile() ? 'it is hidden from the hub' : undefined;
    if (frontMatter) return inFrontMatter(text, frontMatter);
    return only(path.endsWith('.toml') ? Bun.TOML.parse(text) : parse(text), (key) => !harmless?.includes(key));
  } catch (error) {
    return `it cannot be read: ${errorMessage(error)}`;
  }
}

function filesOf(project: ProjectFiles, folder: string, { path, files }: ProjectSetting): string[] {
  const top = join(folder, path);
  if (!files) return entryAt(top) ? [top] : [];
  const all: string[] = [];
  const walk = (place: string, depth: number): void => {
    for (const name of depth < MAX_DEPTH ? project.namesIn(place) : []) {
      if (all.push(join(place, name)) > MAX_ENTRIES) throw new Error(`${top} has over ${MAX_ENTRIES} entries`);
      if (name !== 'node_modules') walk(join(place, name), depth + 1);
    }
  };
  walk(top, 0);
  return all.filter((each) => files.test(relative(top, each)));
}

function findingsAt(project: ProjectFiles, folder: string, setting: ProjectSetting): Finding[] {
  try {
    const paths = filesOf(project, folder, setting);
    const judged = paths.map((path) => ({ folder, path, what: judge(project, path, setting) }));
    return judged.filter(({ what }) => what !== undefined);
  } catch (error) {
    return [{ folder, path: join(folder, setting.path), what: errorMessage(error) }];
  }
}

/** The sandbox's survey has found every agent's folder below the workspace. */
function foldersBelow(policy: ConfinementPolicy, { path }: ProjectSetting): string[] {
  const ofAgent = policy.findings.guarded.filter((each) => each.path.endsWith(`/${dirname(path)}`));
  return ofAgent.map((each) => dirname(each.path));
}

/** The file itself if it is a program, or else those of the repository that its settings name. */
function programsOf({ folder, path, what }: Finding, root: string): string[] {
  const words = JSON.stringify(what).replace(/\$\{?CLAUDE_PROJECT_DIR\}?(\\")?/g, '.');
  const named = (words.match(/[^\s"'\\;|&()<>=,]{1,1024}/g) ?? []).flatMap((word) =>
    [folder, dirname(path)].map((base) => resolve(base, word)),
  );
  const reals = (what === SCRIPT ? [path] : named).filter(entryAt).map((each) => realPath(each));
  return [...new Set(reals)].filter((real) => liesWithin(root, real) && entryAt(real)?.isFile());
}

function withoutSecrets(value: unknown, name = ''): unknown {
  if (typeof value === 'string') return shownValue(name, value);
  if (Array.isArray(value)) return value.map((each) => withoutSecrets(each));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, withoutSecrets(each, key)]));
}

/**
 * What a person approves, or `null` if there is nothing of the kind. Its fingerprint covers the hidden values, and the
 * repository's files that it names.
 */
export function describeProjectPrograms(profile: AgentProfile, policy: ConfinementPolicy): JsonObject | null {
  const project = new ProjectFiles(policy);
  const findings = profile.projectSettings.flatMap((setting) => {
    const folders = new Set([...project.folders, ...(setting.atAnyDepth ? foldersBelow(policy, setting) : [])]);
    // What is there is the user's own.
    folders.delete(realPath(homedir()));
    return [...folders].flatMap((folder) => findingsAt(project, folder, setting));
  });
  if (findings.length === 0) return null;
  const files = Object.fromEntries(findings.map(({ path, what }) => [relative(project.root, path), what]));
  const hasher = new Bun.CryptoHasher('sha256').update(JSON.stringify(files));
  for (const program of findings.flatMap((finding) => programsOf(finding, project.root))) {
    const size = entryAt(program)?.size ?? 0;
    hasher.update(`${size}\0`).update(size > MAX_SCRIPT_BYTES ? '' : readFileSync(program));
  }
  return { agent: profile.name, files: withoutSecrets(files), fingerprint: hasher.digest('hex').slice(0, 32) };
}
