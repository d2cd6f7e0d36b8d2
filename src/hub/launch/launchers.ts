import { unstartedHost, type WorkerRef } from '../sessions/process-record.ts';
import type { SessionState } from '../sessions/session.ts';
import { containerLauncher } from './container/launcher.ts';
import type { Launcher } from './interface/launcher.ts';
import { processLauncher } from './process/launcher.ts';

/** By default, that of the session's latest worker. A session that has had none has only its folder here. */
export function launcherOf(
  session: SessionState,
  given: WorkerRef | undefined = session.record.process?.ref,
): Launcher {
  const ref = given ?? { kind: 'process', host: unstartedHost(null) };
  switch (ref.kind) {
    case 'process':
      return processLauncher(session, ref);
    case 'container':
      return containerLauncher(session, ref);
  }
}
