/** What the hub needs to know to decide another agent's call. */

import type { CallFacts, PathFact } from '../../../protocol/confinement.ts';
import { asArray, asObject, asString } from '../../../protocol/json.ts';
import { quoteWord } from '../../../protocol/shell-quoting.ts';
import { pathsNamedBy, toolNamed } from '../../../protocol/tools.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { resolveUserPath } from '../../system/files.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { realPath } from '../../system/real-path.ts';
import { OUTSIDE_WORKSPACE } from '../sandbox/policy/policy.ts';
import type { SessionSandbox } from '../sandbox/sandbox.ts';
import { examineCommand } from '../tools/facts.ts';

const MAX_PATHS = 256;
const MAX_PATH_LENGTH = 4096;
/** Leaving plan mode accepts the plan. A tool that we cannot name, as an MCP server's, may act far from the sandbox. */
const BEYOND_CONFINEMENT = ['switch_mode', 'other'];
const PLAN_FILE = /\/plans\/[^/]+\.md$/;

export type AgentSite = { sandbox: SessionSandbox; isConfined: boolean; stateFolders: string[] };

function commandFacts(call: Call, { sandbox, isConfined }: AgentSite): Pick<CallFacts, 'paths' | 'incomplete'> {
  const { command, cwd, workdir, working_directory } = asObject(call.arguments);
  const script = Array.isArray(command) ? asArray(command).map(asString).map(quoteWord).join(' ') : command;
  const folder = resolveUserPath(sandbox.workspace, asString(cwd ?? workdir ?? working_directory) || '.');
  const own = { ...call, name: 'run_command', arguments: { command: script, working_directory: folder } };
  const { paths, incomplete } = examineCommand(own, sandbox.policy(), isConfined ? null : 'the agent is not confined');
  return { paths, incomplete: incomplete || script === undefined };
}

/** The agent's own notes for plan mode are none of the user's files. */
function isOwnPlan({ real }: Pick<PathFact, 'real'>, { stateFolders }: AgentSite): boolean {
  return PLAN_FILE.test(real) && stateFolders.some((folder) => liesWithin(folder, real));
}

function fileFacts(call: Call, use: 'read' | 'edit', site: AgentSite): Pick<CallFacts, 'paths' | 'incomplete'> {
  const { sandbox, isConfined, stateFolders } = site;
  const policy = sandbox.policy();
  const named = [...new Set(pathsNamedBy(call))];
  const all = named.length === 0 && call.name === 'search' ? ['.'] : named;
  const paths = all.slice(0, MAX_PATHS).flatMap((given): PathFact[] => {
    const real = realPath(resolveUserPath(sandbox.workspace, given));
    if (Math.max(given.length, real.length) > MAX_PATH_LENGTH) return [];
    const why = use === 'read' ? policy.readRefusal(real) : policy.writeRefusal(real);
    // A confined agent has these places to itself, as far as it can write them at all.
    const isOwn = isConfined && [...stateFolders, '/tmp'].some((folder) => liesWithin(folder, real));
    const isFree = why === OUTSIDE_WORKSPACE && (isOwn || isOwnPlan({ real }, site));
    return [{ given, real, in_workspace: liesWithin(sandbox.workspace, real), refusal: isFree ? null : why }];
  });
  return { paths, incomplete: paths.length === 0 || paths.length < all.length };
}

export function agentCallFacts(call: Call, site: AgentSite): CallFacts {
  const kind = toolNamed(call.name)?.kind;
  const isFileTool = kind === 'read' || kind === 'edit';
  const ofFiles = isFileTool ? fileFacts(call, kind, site) : { paths: [], incomplete: false };
  const { paths, incomplete } = kind === 'command' ? commandFacts(call, site) : ofFiles;
  const isRefused = isFileTool && paths.some(({ refusal }) => refusal);
  const isEveryday = (path: PathFact): boolean => (kind === 'read' && path.in_workspace) || isOwnPlan(path, site);
  return {
    workspace: site.sandbox.workspace,
    agent: site.isConfined ? 'confined' : 'unconfined',
    confinable: site.isConfined && !isRefused && kind !== undefined && !BEYOND_CONFINEMENT.includes(call.name),
    routine: call.name === 'think' || (isFileTool && !incomplete && !isRefused && paths.every(isEveryday)),
    paths,
    incomplete,
  };
}
