import { homedir } from 'node:os';
import { VERSION } from '../protocol/version.ts';
import { paced, procedure, router } from './trpc.ts';

export const hubRouter = router({
  info: procedure.query(({ ctx: { hub, holder } }) => ({
    version: VERSION,
    dataDir: hub.settings.dataDir,
    cwd: process.cwd(),
    home: homedir(),
    mock: hub.settings.mock.enabled,
    launcher: hub.settings.launcher.kind,
    mcpServers: Object.entries(hub.settings.mcpServers).flatMap(([name, { disabled }]) => (disabled ? [] : name)),
    limits: hub.settings.limits,
    storageError: hub.writer.failure,
    token: hub.access.rightsOf(holder),
  })),
  /** What all sessions have cost, deleted ones included. */
  cost: procedure.query(({ ctx }) => ctx.hub.accounts.total),
  signInCode: procedure.mutation(({ ctx }) => ctx.hub.access.issueCode(ctx.holder)),
  /** Why the database refuses writes, or `null`: now, and at each change. */
  onStorageError: procedure.subscription((call) =>
    paced(call, async function* (signal) {
      const { writer } = call.ctx.hub;
      for await (const _ of writer.failureChanged.watch(signal)) yield { storageError: writer.failure };
    }),
  ),
});
