import { unstartedHost, type WorkerRef } from '../sessions/process-record.ts';
import type { SessionState } from '../sessions/session.ts';
import { containerLauncher } from './container/launcher.ts';
import type { Launcher } from './interface/launcher.ts';
import { podLauncher } from './pod/launcher.ts';
import { removeObjects } from './pod/start.ts';
import type { PodWatches } from './pod/watch.ts';
import { processLauncher } from './process/launcher.ts';

/** By default, that of the session's latest worker. A session that has had none has only its folder here. */
export function launcherOf(
  session: SessionState,
  given: WorkerRef | undefined = session.record.process?.ref,
  watches?: PodWatches,
): Launcher {
  const ref = given ?? { kind: 'process', host: unstartedHost(null) };
  switch (ref.kind) {
    case 'process':
      return processLauncher(session, ref);
    case 'container':
      return containerLauncher(session, ref);
    case 'pod':
      return podLauncher(session, ref, watches);
  }
}

/** Deletes all that a session's workers have left, also under an earlier launcher. None may be running. */
export async function removeRemains(session: SessionState): Promise<void> {
  if (session.record.claim) await removeObjects(session.record.claim);
  await launcherOf(session).remove();
}
