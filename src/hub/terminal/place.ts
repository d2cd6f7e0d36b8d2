import { basename, join } from 'node:path';
import { errorMessage } from '../../../protocol/text.ts';
import type { SessionFiles } from '../config/session-files.ts';
import { type Command, handleFor } from '../launch/handle.ts';
import { ownWorkspace, workspaceOf } from '../launch/plan.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { SessionState } from '../sessions/session.ts';

/** Where a terminal runs. `plain` and `tty` are the host commands to which a command for that place is appended. */
export type Place = { container: string | null; plain: Command; tty: Command };

const HERE: Command = { argv: [], cwd: '/', env: null };
const HOST: Place = { container: null, plain: HERE, tty: HERE };

const ENGINES = ['docker', 'podman'];
/** A worker started through one of these is not on the hub's host, so a shell there would mislead. */
const REMOTE_LAUNCHERS = [...ENGINES, 'docker-compose', 'nerdctl', 'kubectl', 'ssh'];

export function noTmux({ container }: Place): string {
  return container === null
    ? 'tmux is not installed on the hub’s host. Install tmux 3.2 or newer to use terminals.'
    : `tmux is not installed in the container ${container}. Add tmux 3.2 or newer to its image to use terminals.`;
}

/** Where the session's next terminal would run, or why there is no such place. Spawns nothing. */
export function placeOf(session: SessionState, files: SessionFiles): Place | { reason: string } {
  const record = session.record.process;
  if (isAlive(record)) {
    const program = basename(record.command);
    if (record.container) {
      const handle = handleFor(record);
      const [plain, tty] = [handle.exec([], { tty: false }), handle.exec([], { tty: true })];
      return { container: record.container.name, plain, tty };
    }
    if (!REMOTE_LAUNCHERS.includes(program)) return HOST;
    const advice = ENGINES.includes(program) ? ` Launch it with "${program} run --name".` : '';
    return { reason: `The hub cannot run commands where ${program} started this worker.${advice}` };
  }
  if (session.live.connected || (record === null && session.progress.workerId !== '')) {
    return { reason: 'This worker was started outside the hub, which cannot run commands where it is.' };
  }
  try {
    const { kind, command } = files.launchOf(session).launcher;
    if (kind !== 'command' || !REMOTE_LAUNCHERS.includes(basename(command[0] ?? ''))) return HOST;
    return { reason: 'Terminals open in the worker’s container, which is not running. Start the worker first.' };
  } catch (error) {
    return { reason: errorMessage(error) };
  }
}

/** The folder in which the session's agent works, or will. */
export function workspaceFor(session: SessionState, files: SessionFiles): string {
  const { process: record, spec } = session.record;
  const worker = files.savedWorker(session);
  if (record && !record.container && !worker?.worker?.environment?.workspace) return record.cwd;
  if (worker) return workspaceOf(session, { worker, configPath: join(session.directory, 'config/config.yaml') });
  return spec.workspace || ownWorkspace(session);
}
