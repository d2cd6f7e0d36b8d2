import { SANDBOX_VARIABLE, type SandboxSettings } from '../../../protocol/confinement.ts';
import { DATA_DIR_VARIABLE, SECRET_NAMES_VARIABLE } from '../../../protocol/extensions.ts';
import { MCP_VARIABLE } from '../../../protocol/mcp.ts';
import { MODELS_VARIABLE } from '../../../protocol/model-settings.ts';
import { HubError } from '../../system/errors.ts';
import { mcpHandoverOf } from '../config/mcp-servers.ts';
import type { PreparedStart } from '../config/session-files.ts';
import type { SessionState } from '../sessions/session.ts';
import type { PlanContext } from './interface/launcher.ts';
import { forOwnWorker } from './worker-secrets.ts';
import { workspaceOf } from './workspace.ts';

/** Linux passes no variable above 128 KiB, and sealing adds a third. */
const MAX_MCP_BYTES = 90 * 1024;

/** What depends on where the worker runs. */
type Surroundings = { dataDir: string; keys: Record<string, string>; sandbox: SandboxSettings };

/** Empty for the C++ worker, whose commands would inherit it. */
function mcpVariable(session: SessionState, start: PreparedStart, context: PlanContext): string {
  const { mcpServers: servers, keys } = context;
  const off = context.lineOf(session).flatMap(({ record }) => record.spec.mcpOff ?? []);
  if (start.launch.launcher.kind === 'simplex-worker' || Object.keys(servers).length + off.length === 0) return '';
  const environment = { ...context.environment, ...start.launch.env };
  const text = JSON.stringify(
    mcpHandoverOf({ servers, off, keys, environment, workspace: workspaceOf(session, start) }),
  );
  if (Buffer.byteLength(text) <= MAX_MCP_BYTES) return forOwnWorker(text, start, session.record.token);
  throw new HubError('start_failed', `mcpServers and mcpOff are larger than ${MAX_MCP_BYTES} bytes together`);
}

/** What the hub tells a worker through its environment, under any launcher. */
export function toldVariables(
  session: SessionState,
  start: PreparedStart,
  context: PlanContext,
  { dataDir, keys, sandbox }: Surroundings,
): Record<string, string> {
  return {
    [DATA_DIR_VARIABLE]: dataDir,
    [SECRET_NAMES_VARIABLE]: Object.keys(keys).join(','),
    [MODELS_VARIABLE]: Object.keys(start.models).length > 0 ? JSON.stringify(start.models) : '',
    [MCP_VARIABLE]: mcpVariable(session, start, context),
    [SANDBOX_VARIABLE]: JSON.stringify({ ...sandbox, auto: session.record.confirmMode === 'auto' || undefined }),
  };
}
