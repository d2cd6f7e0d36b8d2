import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createTRPCClient, httpLink } from '@trpc/client';
import { connect } from '../../router/client/core.ts';
import { launch } from './binary.ts';

/** Resolves with the first truthy value. Unlike `expect.poll`, it also works in hooks. */
export async function until(read, what = String(read), timeoutMs = 60_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(15)) {
    const value = await read();
    if (value) return value;
  }
  throw new Error(`Timed out waiting for: ${what}`);
}

/** The addresses of hubs whose tests are over. A page that is still open may yet ask one for a part of the panel. */
export const disposedUrls = new Set();

export function isRunning(pid) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** Ways to read and wait on the hub that `hub.api` leads to. */
export function watchers(hub) {
  return {
    /** Waits until the session meets a condition, and returns it. */
    session: (id, condition = () => true) =>
      until(async () => {
        const session = await hub.api.session.get.query({ id });
        return condition(session) && session;
      }, `session ${id}: ${condition}`),
    /** The session's whole log. */
    async entries(id) {
      const entries = [];
      for (let hasNewer = true; hasNewer; ) {
        const page = await hub.api.session.events.query({ id, after: entries.at(-1)?.cursor ?? 0, limit: 5000 });
        entries.push(...page.entries);
        hasNewer = page.hasNewer;
      }
      return entries;
    },
    /** Waits for the first entry that meets a condition. */
    entry: (id, condition) =>
      until(async () => (await hub.entries(id)).find(condition), `an entry of ${id}: ${condition}`),
    /** Waits for a request's run to end, and returns its outcome. */
    outcome: async (id, requestId) =>
      (await hub.entry(id, (entry) => entry.event === 'run_finished' && entry.requestId === requestId)).data,
    /** Waits for a prompt that a person can decide. */
    approval: (sessionId) =>
      until(async () => {
        const open = await hub.api.approval.list.query();
        return open.find((each) => each.state === 'pending' && each.sessionId === sessionId);
      }, `an approval in ${sessionId}`),
  };
}

/**
 * Runs the compiled hub with `--mock` on free ports. `settings` is written to its hub.config.jsonc.
 * Disposing of it stops its workers and terminals and removes its data directory, unless the caller gave one.
 */
export async function startHub({ settings = undefined, args = [], dataDir = undefined, mock = true, ...options } = {}) {
  const directory = dataDir ?? realpathSync(mkdtempSync(join(tmpdir(), 'simplex-hub-test-')));
  if (settings) writeFileSync(join(directory, 'hub.config.jsonc'), JSON.stringify(settings));
  const connections = [];

  const hub = {
    dataDir: directory,
    url: '',
    token: '',
    /** The process of the current hub; see `launch`. */
    process: undefined,
    /** The typed client over HTTP. */
    api: undefined,

    /** Starts the hub again after `kill` or `stop`. It takes the same ports. `changes` hold from then on. */
    async start(extraArgs = [], changes = {}) {
      Object.assign(options, changes);
      const flags = ['--data-dir', directory, '--listen', '127.0.0.1:0', ...(mock ? ['--mock'] : [])];
      const running = launch([...flags, ...args, ...extraArgs], {
        ...options,
        env: { TMUX_TMPDIR: directory, ...options.env },
      });
      hub.process = running;
      await until(() => running.stdout.includes('panel: ') || running.child.exitCode !== null, 'the hub to start');
      if (running.child.exitCode !== null) throw new Error(`The hub did not start: ${(await running.exited).stderr}`);
      // Read through the hub's own view of the file system, which a test may have changed.
      const { url, token } = JSON.parse(
        readFileSync(`/proc/${running.child.pid}/root${directory}/hub.address.json`, 'utf8'),
      );
      const link = httpLink({
        url: `${url}trpc`,
        headers: { authorization: `Bearer ${token}` },
        methodOverride: 'POST',
      });
      disposedUrls.delete(url);
      Object.assign(hub, { url, token, api: createTRPCClient({ links: [link] }) });
    },
    /** `kill -9`. */
    kill: () => hub.stop('SIGKILL'),
    stop(signal = 'SIGTERM') {
      hub.process.child.kill(signal);
      return hub.process.exited;
    },

    /** The typed client over a WebSocket, for subscriptions. */
    connect() {
      const connection = connect({ url: hub.url, token: hub.token });
      connections.push(connection);
      return connection.client;
    },

    /** Creates a session with a built-in worker and waits until that has reported. */
    async startSession(id, spec = {}) {
      await hub.api.session.create.mutate({ id, spec });
      await hub.api.session.start.mutate({ id });
      return hub.session(id, (session) => session.worker);
    },
    /** The sockets of this hub's private tmux servers on the host. */
    tmuxSockets() {
      const folder = join(directory, `tmux-${process.getuid()}`);
      return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
    },

    async [Symbol.asyncDispose]() {
      disposedUrls.add(hub.url);
      for (const connection of connections) void connection.close().catch(() => {});
      const { exitCode, signalCode } = hub.process.child;
      // Only a running hub can stop the workers that outlived the last one.
      if ((exitCode !== null || signalCode !== null) && existsSync(directory)) await hub.start().catch(() => {});
      const sessions = await hub.api.session.list.query().catch(() => []);
      const running = sessions.filter((session) => session.process && session.process.exitedAt === null);
      await Promise.allSettled(running.map(({ id }) => hub.api.session.kill.mutate({ id })));
      await hub.stop();
      for (const socket of hub.tmuxSockets()) spawnSync('tmux', ['-S', socket, 'kill-server']);
      if (!dataDir) rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  Object.assign(hub, watchers(hub));
  await hub.start().catch((error) => {
    if (!dataDir) rmSync(directory, { recursive: true, force: true });
    throw error;
  });
  return hub;
}
