/**
 * A process of its own inside the session's network. It passes connections to the worker's proxy, and when the worker
 * ends, however that happens, it ends the confined commands, sweeps after them and removes their temporary files.
 */
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { type GuardBaseline, sweepGuarded } from './guard/sweep.ts';
import { killSandbox, type SandboxInit } from './init.ts';
import { joinSockets } from './network/join.ts';
import { WorkspaceSurveyor } from './policy/survey.ts';

/** Makes `simplex-hub worker` a holder. */
export const HOLDER_FLAG = '--hold-sandbox';

/** A line of the holder's input. `null` says that a command has ended and was swept after. */
export type HolderNews = { id: string; watch: { baseline: GuardBaseline; init: SandboxInit | null } | null };

export async function holdSandbox([proxySocket = '', ...temporary]: string[]): Promise<void> {
  const relay = createServer({ allowHalfOpen: true }, (client) => {
    joinSockets(client, connect({ path: proxySocket, allowHalfOpen: true }));
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  console.log(`${process.pid} ${(relay.address() as AddressInfo).port}`);

  const watched = new Map<string, NonNullable<HolderNews['watch']>>();
  try {
    for await (const line of createInterface({ input: process.stdin })) {
      const { id, watch }: HolderNews = JSON.parse(line);
      if (watch) watched.set(id, watch);
      else watched.delete(id);
    }
  } finally {
    await Promise.all([...watched.values()].map(({ init }) => killSandbox(init)));
    const surveyor = new WorkspaceSurveyor();
    for (const { baseline } of watched.values()) sweepGuarded(baseline, surveyor);
    // Some tools, Go for one, leave folders that their owner may not write.
    spawnSync('/bin/sh', ['-c', 'rm -rf -- "$@" || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }', 'sh', ...temporary]);
  }
}
