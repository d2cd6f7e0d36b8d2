import { join } from 'node:path';
import { connect, type HubClient } from '../../router/client/core.ts';
import { root } from '../compile.ts';
import { scratchDirectory, waitFor } from './measure.ts';

export const BINARY: string = join(root, 'release/out/simplex-hub');
export const TOKEN = 'benchmark-token';

export type Server = AsyncDisposable & { port: number; pid: number; startMs: number };
export type BenchHub = Server & { api: HubClient; dataDir: string };

function freePort(): number {
  const probe = Bun.listen({ hostname: '127.0.0.1', port: 0, socket: { data() {} } });
  const { port } = probe;
  probe.stop(true);
  return port;
}

/** Spawns a server on a free port, and times how long it takes to answer `path` with a 200. */
export async function startServer(
  command: (port: number) => string[],
  options: { path: string; env?: Record<string, string>; cwd?: string },
): Promise<Server> {
  const port = freePort();
  const start = performance.now();
  const child = Bun.spawn(command(port), {
    cwd: options.cwd,
    env: { ...process.env, ...options.env },
    stdio: ['ignore', 'ignore', 'ignore'],
  });
  const answers = (): Promise<boolean> =>
    fetch(`http://127.0.0.1:${port}${options.path}`, { signal: AbortSignal.timeout(1000) }).then(
      (response) => response.ok,
      () => false,
    );
  await waitFor(async () => child.exitCode !== null || (await answers()), 2);
  if (child.exitCode !== null) throw new Error(`${command(port)[0]} exited with ${child.exitCode}`);
  return {
    port,
    pid: child.pid,
    startMs: performance.now() - start,
    async [Symbol.asyncDispose]() {
      child.kill();
      await child.exited;
    },
  };
}

/** The compiled hub, in the given data directory or a new one. */
export async function startHubProcess(given?: string, flags: string[] = []): Promise<BenchHub> {
  const cleanup = new AsyncDisposableStack();
  const dataDir = given ?? cleanup.use(scratchDirectory()).path;
  const command = (port: number): string[] => [
    ...[BINARY, '--data-dir', dataDir, '--panel-token', TOKEN, '--listen', `127.0.0.1:${port}`],
    ...flags,
  ];
  const server = cleanup.use(await startServer(command, { path: '/healthz' }));
  let api: HubClient | undefined;
  return {
    ...server,
    dataDir,
    // Connected on first use, so that an idle hub is measured idle.
    get api() {
      api ??= cleanup.adopt(
        connect({ url: `http://127.0.0.1:${server.port}/`, token: TOKEN }),
        (link) => void link.close(),
      ).client;
      return api;
    },
    [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
  };
}

/** The storing relay, with a new database. */
export async function startRelay(): Promise<Server> {
  const cleanup = new AsyncDisposableStack();
  const database = join(cleanup.use(scratchDirectory()).path, 'relay.db');
  const command = (port: number): string[] => [
    process.execPath,
    join(import.meta.dir, 'relay.ts'),
    `${port}`,
    database,
  ];
  const server = cleanup.use(await startServer(command, { path: '/' }));
  return { ...server, [Symbol.asyncDispose]: () => cleanup.disposeAsync() };
}
