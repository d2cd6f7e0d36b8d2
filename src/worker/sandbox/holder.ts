/**
 * A process of its own inside the session's network. It passes connections to the worker's proxy, and when the worker
 * ends, however that happens, it ends the confined commands, sweeps after them and removes their temporary files.
 */
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { errorMessage } from '../../../protocol/text.ts';
import { type GuardBaseline, sweepGuarded } from './guard/sweep.ts';
import { killSandbox, type SandboxInit } from './init.ts';
import { joinSockets } from './network/join.ts';
import { WorkspaceSurveyor } from './policy/survey.ts';

/** Makes `simplex-hub worker` a holder. */
export const HOLDER_FLAG = '--hold-sandbox';

const WATCH_SUFFIX = '.watch';

type HolderWatch = { baseline: GuardBaseline; init: SandboxInit | null };
/** `null` says that a command has ended and was swept after. */
export type HolderNews = { id: string; watch: HolderWatch | null };

/** In files beside the proxy's socket, so that the holder need not wake for each command. */
export function leaveNewsForHolder(staging: string, { id, watch }: HolderNews): void {
  const file = join(staging, id + WATCH_SUFFIX);
  if (watch) appendFileSync(file, `${JSON.stringify(watch)}\n`);
  else rmSync(file, { force: true });
}

/** The last whole line of each file counts. */
function openWatches(staging: string): HolderWatch[] {
  const files = readdirSync(staging).filter((name) => name.endsWith(WATCH_SUFFIX));
  const lines = files.flatMap((name) => readFileSync(join(staging, name), 'utf8').split('\n').at(-2) ?? []);
  return lines.map((line) => JSON.parse(line));
}

/** Resolves with the port. */
async function relay(port: number, path: string): Promise<number> {
  const server = createServer({ allowHalfOpen: true }, (client) => {
    joinSockets(client, connect({ path, allowHalfOpen: true }));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** Each line of its input is a further port to pass on, to the socket of that name. It answers with the port, or why not. */
export async function holdSandbox([proxySocket = '', ...temporary]: string[]): Promise<void> {
  console.log(`${process.pid} ${await relay(0, proxySocket)}`);

  try {
    for await (const port of createInterface({ input: process.stdin })) {
      console.log(await relay(Number(port), join(dirname(proxySocket), port)).then(String, errorMessage));
    }
    const watches = openWatches(dirname(proxySocket));
    await Promise.all(watches.map(({ init }) => killSandbox(init)));
    const surveyor = new WorkspaceSurveyor();
    for (const { baseline } of watches) sweepGuarded(baseline, surveyor);
  } finally {
    // Some tools, Go for one, leave folders that their owner may not write.
    spawnSync('/bin/sh', ['-c', 'rm -rf -- "$@" || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }', 'sh', ...temporary]);
  }
}
