import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { selfCommand } from '../../system/self.ts';
import { HOLDER_FLAG } from './holder.ts';
import { type NetworkNamespace, openNetworkNamespace } from './namespace.ts';
import { joinSockets } from './network/join.ts';
import { SandboxProxy } from './network/proxy.ts';
import { openPackageCache } from './package-cache.ts';
import type { SandboxPrograms } from './wrap.ts';

/** What the confined commands of a session share. */
export type Enclosure = AsyncDisposable & {
  network: NetworkNamespace;
  proxy: SandboxProxy;
  /** The worker's own, which no command sees. */
  staging: string;
  /** What commands see as /tmp. */
  slashTmp: string;
  /** `TMPDIR`. It has the same path for commands and for the file tools. */
  tmp: string;
  cache: string;
  /** Makes a port of the machine's loopback answer on the session's. One at a time. */
  forward(port: number): Promise<void>;
};

export async function openEnclosure(programs: SandboxPrograms, workspace: string): Promise<Enclosure> {
  await using cleanup = new AsyncDisposableStack();
  const temporary: string[] = [];
  // Not under TMPDIR, whose path may be too long for a socket's.
  const makeFolder = (prefix: string): string => {
    const path = realpathSync(mkdtempSync(`/tmp/${prefix}`));
    temporary.push(path);
    cleanup.defer(() => rmSync(path, { recursive: true, force: true }));
    return path;
  };
  const staging = makeFolder('simplex-sandbox-');
  const tmp = makeFolder('simplex-tmp-');
  const slashTmp = join(staging, 'tmp');
  mkdirSync(slashTmp);
  const cache = openPackageCache(workspace) ?? makeFolder('simplex-cache-');

  const socket = join(staging, 'proxy');
  const proxy = cleanup.adopt(new SandboxProxy(), (opened) => opened.close());
  await proxy.listen(socket);
  const network = await openNetworkNamespace(programs, [...selfCommand(), 'worker', HOLDER_FLAG, socket, ...temporary]);
  cleanup.defer(async () => {
    network[Symbol.dispose]();
    await network.ended;
  });
  const kept = cleanup.move();
  const forwarded = new Set<number>();
  const forward = async (port: number): Promise<void> => {
    if (forwarded.has(port)) return;
    const server = createServer({ allowHalfOpen: true }, (client) => {
      joinSockets(client, connect({ host: 'localhost', port, allowHalfOpen: true }));
    });
    kept.defer(() => void server.close());
    rmSync(join(staging, `${port}`), { force: true });
    await once(server.listen(join(staging, `${port}`)), 'listening');
    const answer = await network.tell(`${port}`);
    if (answer !== `${port}`) throw new Error(`cannot be given port ${port} in its sandbox: ${answer}`);
    forwarded.add(port);
  };
  return { network, proxy, staging, slashTmp, tmp, cache, forward, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}
