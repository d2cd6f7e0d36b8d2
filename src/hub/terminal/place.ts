import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { SessionFiles } from '../config/session-files.ts';
import { launchDestinationOf } from '../launch/container/command.ts';
import type { Command } from '../launch/interface/launcher.ts';
import { launcherOf } from '../launch/launchers.ts';
import { templateOf } from '../launch/workspace.ts';
import { isAlive, runningPodOf } from '../sessions/process-record.ts';
import type { SessionState } from '../sessions/session.ts';

/** Where a terminal runs. `plain` and `tty` are the host commands to which a command for that place is appended. */
export type Place = { container: string | null; plain: Command; tty: Command };

const NO_POD = 'Terminals open in the worker’s pod, which is not running. Start the worker first.';
const HERE: Command = { argv: [], cwd: '/', env: null };
const HOST: Place = { container: null, plain: HERE, tty: HERE };

export function noTmux({ container }: Place): string {
  return container === null
    ? 'tmux is not installed on the hub’s host. Install tmux 3.2 or newer to use terminals.'
    : `tmux is not installed in the container ${container}. Add tmux 3.2 or newer to its image to use terminals.`;
}

/** Where the session's next terminal would run, or why there is no such place. Spawns nothing. */
export function placeOf(session: SessionState, files: SessionFiles): Place | { reason: string } {
  if (isStoppedSubagent(session.record)) return { reason: 'This subagent has stopped. Open a terminal of its parent.' };
  const record = session.record.process;
  if (isAlive(record)) {
    if (record.ref.kind === 'pod' && !runningPodOf(session)) return { reason: NO_POD };
    if (record.ref.kind !== 'process') {
      const launcher = launcherOf(session);
      const [plain, tty] = [launcher.exec([], { tty: false }), launcher.exec([], { tty: true })];
      return { container: record.ref.kind === 'pod' ? record.ref.pod.name : record.ref.container.name, plain, tty };
    }
    const destination = launchDestinationOf([record.command, ...record.args]);
    if (destination.kind === 'host') return HOST;
    // A shell on the hub's host would mislead.
    const { program } = destination;
    const isEngine = destination.kind === 'container' || destination.isEngine;
    const advice = isEngine ? ` Launch it with "${program} run --name".` : '';
    return { reason: `The hub cannot run commands where ${program} started this worker.${advice}` };
  }
  if (session.live.connected || (record === null && session.progress.workerId !== '')) {
    return { reason: 'This worker was started outside the hub, which cannot run commands where it is.' };
  }
  try {
    const launch = files.launchOf(session);
    if (launch.launcher.kind === 'kubernetes') return { reason: NO_POD };
    if (launchDestinationOf(templateOf(launch)).kind === 'host') return HOST;
    return { reason: 'Terminals open in the worker’s container, which is not running. Start the worker first.' };
  } catch (error) {
    return { reason: errorMessage(error) };
  }
}
