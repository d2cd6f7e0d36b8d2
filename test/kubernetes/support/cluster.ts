import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BINARY } from '../../support/binary.ts';
import { startHub, until } from '../../support/hub.ts';
import { buildImages } from './images.ts';
import { passTo } from './pass-on.ts';

/** Where pods reach the node. It exists only in the cluster's network namespace. */
export const NODE_ADDRESS = '10.88.0.1';
const LOOPBACK = { host: '127.0.0.1', port: 0 };
const PASS_SCRIPT = fileURLToPath(new URL('pass-on.ts', import.meta.url));
const NODE_SCRIPT = fileURLToPath(new URL('node.sh', import.meta.url));

/** Control groups belong to the machine, so the ending of the namespaces leaves them behind, empty. */
async function removeControlGroups(log) {
  const ids = new Set(log.match(/\b[0-9a-f]{64}\b/g));
  const where = { cwd: '/sys/fs/cgroup', onlyFiles: false, absolute: true };
  const groups = ['*/k8s.io/*', 'k8s.io/*'].flatMap((pattern) => [...new Bun.Glob(pattern).scanSync(where)]);
  for (const group of groups.filter((path) => ids.has(path.slice(-64)))) {
    // One is busy for a moment after its processes have ended, and two controllers may share one.
    const isGone = () =>
      rmdir(group).then(
        () => true,
        ({ code }) => code !== 'EBUSY',
      );
    await until(isGone, `${group} to be free`);
  }
}

/** A real one-node cluster in namespaces of its own. Disposing of it ends all that runs in it. */
export async function startCluster() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'simplex-cluster-')));
  const at = (name) => join(directory, name);
  const namespaces = ['--net', '--mount', '--pid', '--uts', '--fork', '--kill-child', '--mount-proc'];
  const node = spawn('unshare', [...namespaces, 'bash', NODE_SCRIPT, directory, ...buildImages(directory)], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const ended = once(node, 'exit');
  const enter = ['--target', String(node.pid), '--net'];
  const env = { KUBECONFIG: at('kubeconfig'), KUBECACHEDIR: at('cache') };
  const relays = [];
  let [volumes, sockets] = [0, 0];

  const kubectl = (args, input = '') =>
    new Promise((resolve, reject) => {
      const options = { env: { ...process.env, ...env }, maxBuffer: 256 * 1024 * 1024 };
      const done = (error, stdout) => (error ? reject(error) : resolve(stdout.trim()));
      execFile('nsenter', [...enter, 'kubectl', ...args], options, done).stdin.end(input);
    });

  const newSocket = () => ({ path: at(`${++sockets}.sock`) });
  async function listen(accept, address) {
    const server = createServer(accept);
    relays.push(server);
    await once(server.listen(address), 'listening');
    return server.address();
  }
  async function passInside(route) {
    const child = spawn('nsenter', [...enter, process.execPath, PASS_SCRIPT, JSON.stringify(route)]);
    relays.push({ close: () => child.kill() });
    return JSON.parse((await once(child.stdout, 'data'))[0]);
  }

  const cluster = {
    directory,
    env,
    /** The compiled binary, on the node's network. */
    binary: at('simplex-hub'),
    /** A folder with a kubectl on the node's network. */
    bin: at('reader-bin'),
    /** As the cluster's administrator. Resolves with the trimmed output. */
    kubectl: (...args) => kubectl(args),
    /** The same, for a command that reads. */
    feed: (input, ...args) => kubectl(args, input),
    get: async (...args) => JSON.parse(await kubectl(['get', ...args, '-o', 'json'])),
    apply: (...items) => kubectl(['apply', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items })),
    post: (path, body) => kubectl(['create', '--raw', path, '-f', '-'], JSON.stringify(body)),

    /** A namespace that admits only pods of the `restricted` level. */
    async addNamespace(name) {
      const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
      const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace: name } };
      await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
      await cluster.apply(account).catch(() => {});
    },

    /** There is no provisioner, so each claim needs one of these. */
    addVolumes(count) {
      const items = Array.from({ length: count }, () => {
        const name = `volume-${++volumes}`;
        mkdirSync(at(name));
        chmodSync(at(name), 0o777);
        const spec = { capacity: { storage: '100Gi' }, accessModes: ['ReadWriteOnce'], hostPath: { path: at(name) } };
        return { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec };
      });
      return cluster.apply(...items);
    },

    /** A loopback port of ours that leads to an address in the cluster, by default to the same port of the node. */
    async relay(host = '127.0.0.1', port = undefined) {
      const socket = newSocket();
      const ours = await listen(passTo(socket), LOOPBACK);
      await passInside({ from: socket, to: { host, port: port ?? ours.port } });
      return ours.port;
    },

    /** The other way: gives the address at which pods reach a loopback port of ours. With `tls`, they speak that. */
    async expose(port, tls = undefined) {
      const socket = newSocket();
      await listen(passTo({ ...LOOPBACK, port: Number(port) }), socket);
      return `${NODE_ADDRESS}:${(await passInside({ from: { host: NODE_ADDRESS, port: 0 }, to: socket, tls })).port}`;
    },

    /** A kubeconfig whose way to the API server can be closed, which also cuts the connections that it has. */
    async gateToServer() {
      const pass = passTo({ ...LOOPBACK, port: await cluster.relay(NODE_ADDRESS, 6443) });
      const connections = new Set();
      let isOpen = true;
      const { port } = await listen(
        (near) => (isOpen ? connections.add(near) && pass(near) : near.destroy()),
        LOOPBACK,
      );
      const kubeconfig = at(`kubeconfig-${port}`);
      const address = await cluster.expose(port);
      writeFileSync(kubeconfig, readFileSync(env.KUBECONFIG, 'utf8').replace(`${NODE_ADDRESS}:6443`, address));
      const set = (value) => {
        isOpen = value;
        if (!isOpen) for (const socket of connections) socket.destroy(new Error('closed'));
      };
      return { kubeconfig, open: () => set(true), close: () => set(false) };
    },

    /** A hub on the node but in no pod, which uses a kubeconfig. It is as `startHub` gives. */
    async startHub({ settings = {}, env: more = {} } = {}) {
      const port = await cluster.relay();
      return startHub({
        binary: cluster.binary,
        args: ['--listen', `0.0.0.0:${port}`],
        env: { ...env, ...more },
        settings: {
          mock: { listen: '0.0.0.0:0' },
          ...settings,
          worker: { connectHost: NODE_ADDRESS, ...settings.worker },
        },
      });
    },

    async [Symbol.asyncDispose]() {
      for (const server of relays) server.close();
      node.stdin.end();
      await ended;
      await removeControlGroups(readFileSync(at('containerd.log'), 'utf8'));
      rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  const wrap = (program, path) =>
    writeFileSync(path, `#!/bin/sh\nexec nsenter ${enter.join(' ')} '${program}' "$@"\n`, { mode: 0o755 });
  mkdirSync(cluster.bin);
  wrap(BINARY, cluster.binary);
  wrap(Bun.which('kubectl'), join(cluster.bin, 'kubectl'));
  if (await Promise.race([once(node.stdout, 'data'), ended.then(() => null)])) return cluster;
  rmSync(directory, { recursive: true, force: true });
  throw new Error('The cluster did not start');
}
