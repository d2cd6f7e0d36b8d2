/** What the hub needs to know about a call to decide it, and only the worker can see. */

import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { CallFacts, PathFact } from '../../../protocol/confinement.ts';
import { asArray, asObject, asString } from '../../../protocol/json.ts';
import { QUESTION_TOOL } from '../../../protocol/questions.ts';
import { pathsNamedBy, toolNamed } from '../../../protocol/tools.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { realPath } from '../../system/real-path.ts';
import type { ProcessTable } from '../processes/process-table.ts';
import { readSmallFile } from '../sandbox/policy/git-config.ts';
import { entryAt } from '../sandbox/policy/paths.ts';
import type { ConfinementPolicy } from '../sandbox/policy/policy.ts';
import type { SessionSandbox } from '../sandbox/sandbox.ts';
import type { Secrets } from '../settings/secrets.ts';
import { type CommandWords, wordsOfScript } from './command-words.ts';

const MAX_PATHS = 256;
const MAX_WORDS = 1024;
const MAX_FOLDERS = 8;
const MAX_PATH_LENGTH = 4096;
const MAX_BEFORE_LENGTH = 256 * 1024;
/** A question goes to a person anyway, and so does each host that a fetch connects to. */
const NEVER_CONFIRMED: string[] = [QUESTION_TOOL, 'fetch_url', 'use_skill'];
const HARMLESS_DEVICE = /^\/dev\/(null|stdin|stdout|stderr)$/;

export type FactSources = { sandbox: SessionSandbox; processes: ProcessTable; secrets: Secrets };

/** `obstacle` says why the call is not `confinable`. */
export type Examination = { facts: CallFacts; policy(): ConfinementPolicy; obstacle: string | null };

type Findings = Pick<CallFacts, 'paths'> &
  Partial<Pick<CallFacts, 'incomplete' | 'before'>> & { obstacle: string | null };

function pathFact(policy: ConfinementPolicy, given: string, real: string, refusal: string | null): PathFact {
  return { given, real, in_workspace: liesWithin(policy.workspace, real), refusal };
}

/** `--output=../x`, `-o../x`, `of=../x` and `@../x` each name `../x` too. */
function readingsOf(word: string): string[] {
  const inner = [/=(.+)/s, /^-[^-](.+)/s, /^-\w+?([./].*)/s, /^@(.+)/s, /^file:\/\/(.+)/s];
  return [word, ...inner.flatMap((pattern) => pattern.exec(word)?.[1] ?? [])];
}

function commandWordsOf({ name, arguments: input }: Call): CommandWords {
  const { command, executable, arguments: rest, environment } = asObject(input);
  const plain = (texts: unknown[]): CommandWords['words'] =>
    texts.map((text) => ({ text: asString(text), use: 'word' }));
  const own = name === 'run_command' ? wordsOfScript(asString(command)) : null;
  const words = own?.words ?? plain([executable, ...asArray(rest)]);
  return { words: [...words, ...plain(asArray(environment))], incomplete: own?.incomplete ?? false };
}

/** `unavailable` says why it cannot run confined, if it cannot. */
export function examineCommand(call: Call, policy: ConfinementPolicy, unavailable: string | null): Findings {
  const { working_directory, full_access } = asObject(call.arguments);
  const { words, incomplete } = commandWordsOf(call);
  // With nothing to hide them, a search of the folder would read them.
  const holdsHidden = (real: string): string | null =>
    unavailable && policy.hidden.some(({ path }) => liesWithin(real, path) && policy.hiddenBy(path) && entryAt(path))
      ? 'it holds private files'
      : null;
  const given = asString(working_directory) || '.';
  const cwd = realPath(given);
  const paths = new Map([[cwd, pathFact(policy, given, cwd, policy.readRefusal(cwd) ?? holdsHidden(cwd))]]);
  const folders = [cwd];

  for (const { text, use } of words.slice(0, MAX_WORDS)) {
    if (!text || text.length > MAX_PATH_LENGTH || HARMLESS_DEVICE.test(text)) continue;
    const readings = use === 'word' ? readingsOf(text) : [text];
    const named = folders.flatMap((folder) => readings.map((each) => (isAbsolute(each) ? each : `${folder}/${each}`)));
    for (const real of new Set(named.map((path) => realPath(path)))) {
      if (use === 'folder' && folders.length <= MAX_FOLDERS && !folders.includes(real)) folders.push(real);
      const refusal = use === 'written' ? policy.writeRefusal(real) : (policy.readRefusal(real) ?? holdsHidden(real));
      // A word does not say whether it is read or written, and without a sandbox nothing else would stop the write.
      const guarded =
        unavailable && (existsSync(real) || text.includes('/') || text.startsWith('.')) && policy.isGuarded(real);
      const fact = pathFact(policy, text, real, refusal ?? (guarded ? policy.writeRefusal(real) : null));
      const isNotable = fact.refusal || !fact.in_workspace || entryAt(real);
      if (isNotable && (!paths.has(real) || fact.refusal)) paths.set(real, fact);
    }
  }
  const fitting = [...paths.values()].filter(({ real }) => real.length <= MAX_PATH_LENGTH).slice(0, MAX_PATHS);
  return {
    paths: fitting,
    incomplete: incomplete || words.length > MAX_WORDS || folders.length > MAX_FOLDERS || fitting.length < paths.size,
    obstacle: full_access ? 'it asks for full access' : unavailable,
  };
}

function examineFiles(call: Call, policy: ConfinementPolicy, refusalOf: (real: string) => string | null): Findings {
  const paths = pathsNamedBy(call).map((given) => {
    const real = realPath(given);
    if (Math.max(given.length, real.length) > MAX_PATH_LENGTH) throw new Error('the path is too long');
    return pathFact(policy, given, real, refusalOf(real));
  });
  const refused = paths.find(({ refusal }) => refusal);
  return { paths, obstacle: refused ? `${refused.given} is refused: ${refused.refusal}` : null };
}

/** A hidden file's text stays out of the hub's records. */
function textBefore(real: string, policy: ConfinementPolicy, { redact }: Secrets): string | null | undefined {
  if (!entryAt(real)) return null;
  const text = policy.readRefusal(real) ? null : readSmallFile(real);
  const isShown = text !== null && text.length <= MAX_BEFORE_LENGTH && !text.includes('\0') && !text.includes('\uFFFD');
  return isShown ? redact(text) : undefined;
}

function findingsOf(call: Call, policy: ConfinementPolicy, { sandbox, processes, secrets }: FactSources): Findings {
  switch (toolNamed(call.name)?.kind) {
    case 'command':
      return examineCommand(call, policy, sandbox.obstacle(policy));
    case 'read':
      return examineFiles(call, policy, (real) => policy.readRefusal(real));
    case 'edit': {
      const findings = examineFiles(call, policy, (real) => policy.writeRefusal(real));
      const replaced = call.name === 'write_file' ? findings.paths[0] : undefined;
      return replaced ? { ...findings, before: textBefore(replaced.real, policy, secrets) } : findings;
    }
    case 'input': {
      const target = processes.all.find(({ id }) => id === asObject(call.arguments).session_id);
      return { paths: [], obstacle: target && !target.confinement ? 'that process runs with full access' : null };
    }
    default:
      return { paths: [], obstacle: toolNamed(call.name) ? null : 'an MCP server carries it out' };
  }
}

function needsApproval(call: Call, paths: PathFact[]): boolean {
  const kind = toolNamed(call.name)?.kind;
  if (kind === 'read') return paths.some(({ in_workspace, refusal }) => refusal || !in_workspace);
  return kind !== 'process' && kind !== 'remote' && !NEVER_CONFIRMED.includes(call.name);
}

/** `call` has its settled arguments. `facts.routine` is true for every call that needs no approval. */
export function examineCall(call: Call, sources: FactSources): Examination {
  const { sandbox } = sources;
  if (sandbox.isAllApproved && toolNamed(call.name)?.kind === 'command') {
    const facts = { workspace: sandbox.workspace, confinable: false, incomplete: true, routine: false, paths: [] };
    return { facts, policy: () => sandbox.policy(), obstacle: 'it was not examined' };
  }
  const policy = sandbox.policy();
  const { obstacle, ...found } = findingsOf(call, policy, sources);
  const routine = !needsApproval(call, found.paths);
  const facts = { workspace: policy.workspace, confinable: obstacle === null, incomplete: false, routine, ...found };
  return { facts, policy: () => policy, obstacle };
}

/** Whether an answer about `earlier` no longer covers the call, as when an earlier call has changed a link. */
export function hasOutgrown(call: Call, earlier: CallFacts, now: CallFacts): boolean {
  const isCommand = toolNamed(call.name)?.kind === 'command';
  const mattering = now.paths.filter(({ in_workspace, refusal }) => !isCommand || refusal || !in_workspace);
  const wasShown = ({ real, refusal }: PathFact): boolean =>
    earlier.paths.some((old) => old.real === real && (old.refusal !== null || refusal === null));
  // A person who approved a diff has not seen what was written to the file since.
  return !mattering.every(wasShown) || earlier.before !== now.before || (earlier.confinable && !now.confinable);
}
