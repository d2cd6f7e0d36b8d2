import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  statfsSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { BINARY } from './binary.ts';
import { until } from './hub.ts';
import { needs } from './needs.ts';

const execute = promisify(execFile);

const PROGRAMS =
  `sh bash tmux cat chmod date echo env git grep head hostname id chown kill ln ls mkdir printf ps pwd readlink rm sed
  seq sleep stat stty tail touch tr true uname wc`.split(/\s+/);
const DATA = ['/lib/terminfo', '/usr/lib/locale/C.utf8'];

/** Overlay storage does not work everywhere, as on another overlay. Without it, each container copies the image. */
function storageDriver(directory) {
  const EXT4 = 0xef53;
  return process.getuid() === 0 && statfsSync(directory).type === EXT4 ? 'overlay' : 'vfs';
}

function locate(program) {
  const path = Bun.which(program, { PATH: '/usr/bin:/bin' });
  if (!path) throw new Error(`The test image needs ${program}`);
  return path;
}

/** Lays out a root file system of this machine's own programs, with our binary as /usr/local/bin/simplex-hub. */
export function assembleRoot(root, more = []) {
  for (const folder of ['usr/bin', 'usr/local/bin', 'etc', 'root']) mkdirSync(join(root, folder), { recursive: true });
  symlinkSync('usr/bin', join(root, 'bin'));
  execFileSync('mkdir', ['-m', '1777', join(root, 'tmp')]);
  writeFileSync(join(root, 'etc/passwd'), 'root:x:0:0:root:/root:/bin/bash\n');
  writeFileSync(join(root, 'etc/group'), 'root:x:0:\n');
  const programs = [...PROGRAMS, ...more].map(locate);
  const linked = execFileSync('ldd', [BINARY, ...programs], { encoding: 'utf8' });
  const libraries = new Set(linked.match(/\/\S+(?= \(0x)/g));
  execFileSync('cp', ['-L', ...programs, join(root, 'usr/bin')]);
  execFileSync('cp', ['-RL', '--parents', ...libraries, ...DATA.filter((path) => existsSync(path)), root]);
  execFileSync('cp', [BINARY, join(root, 'usr/local/bin/simplex-hub')]);
}

/**
 * A private container engine (Podman, speaking Docker's API) that holds one image made of local files. Start the hub
 * with `env`, so that its `docker` and `podman` reach this engine. Disposing of it removes all that it made.
 */
export async function startEngine({ image = 'localhost/simplex-test:latest' } = {}) {
  needs('containers');
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'simplex-engine-')));
  const at = (name) => join(directory, name);
  const write = (name, lines) => {
    mkdirSync(dirname(at(name)), { recursive: true });
    writeFileSync(at(name), `${lines.join('\n')}\n`);
    return at(name);
  };
  const env = {
    DOCKER_HOST: `unix://${at('engine.sock')}`,
    DOCKER_CONFIG: dirname(write('client/config.json', ['{}'])),
    CONTAINERS_CONF: write('containers.conf', [
      '[containers]',
      'default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]',
      '[network]',
      `network_config_dir = "${at('networks')}"`,
      '[engine]',
      'runtime = "runc"',
      'events_logger = "file"',
      `tmp_dir = "${at('tmp')}"`,
    ]),
    CONTAINERS_STORAGE_CONF: write('storage.conf', [
      '[storage]',
      `driver = "${storageDriver(directory)}"`,
      `graphroot = "${at('storage')}"`,
      `runroot = "${at('run')}"`,
    ]),
  };
  const options = { env: { ...process.env, ...env } };
  const client =
    (program) =>
    async (...args) =>
      (await execute(program, args, options)).stdout.trim();
  let service;

  const engine = {
    env,
    image,
    /** Run a client against this engine, and resolve with its trimmed output. */
    docker: client('docker'),
    podman: client('podman'),
    /** The names of all containers, running or not. */
    containers: async () => (await engine.docker('ps', '-a', '--format', '{{.Names}}')).split('\n').filter(Boolean),

    /** A launch file that runs the built-in worker in `simplex-worker-<session>`, whose hostname is `box-<session>`. */
    launchFile({ program = 'docker', runArgs = [], ...rest } = {}) {
      const command = [
        ...[program, 'run', '--rm', '--name', 'simplex-worker-{session}', '--hostname', 'box-{session}'],
        ...['--network', 'host', '--workdir', '{workspace}', '-v', '{workspace}:{workspace}'],
        ...['-v', '{session_dir}:{session_dir}', '-v', '{session_dir}/config:{session_dir}/config:ro', ...runArgs],
        ...[image, 'worker', '--config', '{config}', '--session', '{session}'],
      ];
      return JSON.stringify({ launcher: { kind: 'command', command }, ...rest }, null, 2);
    },

    /** Creates a session that runs against the hub's mock in a container, and waits until its worker has reported. */
    async startSession(hub, id, launch = {}) {
      const { text } = await hub.api.config.template.query({ kind: 'worker', source: 'deployment' });
      await hub.api.config.save.mutate({ kind: 'worker', id, text, revision: null });
      await hub.api.config.save.mutate({ kind: 'launch', id, text: engine.launchFile(launch), revision: null });
      return hub.startSession(id, { launchConfig: id, workerConfig: id });
    },

    /** Makes the engine's socket answer. Containers keep running while it does not. */
    async startService() {
      rmSync(at('engine.sock'), { force: true });
      service = spawn('podman', ['system', 'service', '--time=0', env.DOCKER_HOST], { ...options, stdio: 'ignore' });
      await until(() => existsSync(at('engine.sock')), 'the container engine to listen');
    },
    async stopService() {
      if (service?.kill('SIGKILL')) await once(service, 'exit');
      service = undefined;
    },

    async [Symbol.asyncDispose]() {
      await engine.podman('rm', '--all', '--force', '--time', '0').catch(() => {});
      await engine.stopService();
      rmSync(directory, { recursive: true, force: true, maxRetries: 10 });
    },
  };

  try {
    assembleRoot(at('rootfs'));
    await execute('tar', ['-C', at('rootfs'), '-cf', at('rootfs.tar'), '.']);
    const settings = ['ENTRYPOINT ["simplex-hub"]', 'ENV PATH=/usr/local/bin:/usr/bin', 'ENV LANG=C.UTF-8'];
    await engine.podman(
      'import',
      '--quiet',
      ...settings.flatMap((each) => ['--change', each]),
      at('rootfs.tar'),
      image,
    );
    for (const name of ['rootfs', 'rootfs.tar']) rmSync(at(name), { recursive: true });
    await engine.startService();
  } catch (error) {
    await engine[Symbol.asyncDispose]();
    throw error;
  }
  return engine;
}
