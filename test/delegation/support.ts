import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { isRunning, startHub, until } from '../support/hub.ts';
import { callTool } from '../support/remote-tools.ts';
import { ScriptedWorker, textContent } from '../support/scripted-worker.ts';

/** A process that only waits, keeping its arguments. The test speaks for it on the wire. */
export const IDLE = 'read -r -t 600 <> <(:)';

function writeProgram(path, body) {
  writeFileSync(path, `#!/bin/bash\n${body}\n`, { mode: 0o755 });
  return path;
}

/** The processes whose command line holds this text. */
export function processesNaming(text) {
  const commandOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  return readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && commandOf(pid).includes(text) && isRunning(pid));
}

/** The subagents that have not stopped. */
export async function childrenIn(hub) {
  return (await hub.api.session.list.query()).filter(({ parent }) => parent && parent.lifecycle !== 'stopped');
}

/** Waits until every subagent has stopped, then checks that none is left as a folder or a process. */
export async function expectNoSubagents(hub) {
  const root = join(hub.dataDir, 'subagents');
  await expect.poll(() => childrenIn(hub)).toEqual([]);
  await expect.poll(() => (existsSync(root) ? readdirSync(root) : [])).toEqual([]);
  expect(processesNaming(root)).toEqual([]);
}

export function rest(hub, path, body = undefined) {
  const init = { method: body ? 'POST' : 'GET', headers: { authorization: `Bearer ${hub.token}` } };
  return fetch(`${hub.url}api/${path}`, { ...init, body: body && JSON.stringify(body) }).then(async (response) => ({
    status: response.status,
    ...(await response.json()),
  }));
}

/** A scripted worker that stands in for a supervised process, and ends that process when told to shut down. */
export class Member extends ScriptedWorker {
  capabilities = ['context-compact', 'answer-pages'];
  obeys = true;

  /** Takes over a session that the hub has started, reading its endpoints where a real worker would. */
  static async attach(hub, id, fields = {}) {
    const { process: started } = await hub.session(id, (session) => session.process?.state === 'running');
    const directory = join(hub.dataDir, id.startsWith('subagent-') ? 'subagents' : 'sessions', id);
    const config = parse(readFileSync(join(directory, 'config/config.yaml'), 'utf8'));
    const member = new Member(id, {
      events: config.client.endpoint,
      confirm: config.security?.confirmation.endpoint,
      tools: config.hub_remote_call.endpoint,
    });
    Object.assign(member, { hub, id, pid: started.pid, directory, config, ...fields });
    await member.connect('ready');
    return member;
  }

  /** Starts an ordinary session, and a run in it. */
  static async start(hub, id, spec = {}) {
    await hub.api.session.create.mutate({ id, spec });
    await hub.api.session.start.mutate({ id });
    return (await Member.attach(hub, id)).work();
  }

  /** The same, from a launch file and an edited copy of the hub's worker file. */
  static async startWith(hub, id, launch, editWorker = (_file) => {}) {
    const file = parse((await hub.api.config.template.query({ kind: 'worker', source: 'deployment' })).text);
    editWorker(file);
    await hub.api.config.save.mutate({ kind: 'worker', id, text: stringify(file), revision: null });
    await hub.api.config.save.mutate({ kind: 'launch', id, text: JSON.stringify(launch), revision: null });
    return Member.start(hub, id, { launchConfig: id, workerConfig: id });
  }

  async connect(greeting = 'status') {
    await super.connect();
    this.socket.on('message', (frame) => {
      if (this.obeys && JSON.parse(frame.toString()).data.operation === 'shutdown') this.die();
    });
    this.status(greeting);
    await this.hub.session(this.id, (session) => session.worker);
    return this;
  }

  die() {
    this.socket.terminate();
    if (isRunning(this.pid)) process.kill(this.pid, 'SIGKILL');
  }

  async work(input = undefined) {
    this.admit(input);
    await this.hub.session(this.id, (session) => session.activeRunId === this.runId);
    return this;
  }

  fork = (fields = {}) => callTool(this, 'subagent/clean-fork', {}, fields);
  send = (child, args, fields = {}) => callTool(this, 'subagent/send', { subagent_id: child.id, ...args }, fields);
  tell = (child, text, fields = {}) => this.send(child, { operation: 'message', content: textContent(text) }, fields);
  receive = (child, args = {}) => callTool(this, 'subagent/receive', { subagent_id: child?.id, ...args });

  /** Forks a child and connects as it. */
  async beget(fields = {}) {
    const forked = await this.fork();
    expect(forked).toMatchObject({ lifecycle: 'preparing' });
    return Member.attach(this.hub, forked.subagent_id, fields);
  }

  /** Waits until what `receive` shows of a child meets a condition. */
  sees = (child, condition, args = {}) =>
    until(async () => {
      const shown = await this.receive(child, args);
      return condition(shown) && shown;
    }, String(condition));
}

/** A hub whose workers are idle processes, for `Member`s to speak for. */
export function startFamilyHub({ program = IDLE, ...settings } = {}, options = {}) {
  const dataDir = realpathSync(mkdtempSync(join(tmpdir(), 'simplex-family-')));
  const worker = { bin: writeProgram(join(dataDir, 'worker'), program), ...settings.worker };
  return startHub({ dataDir, settings: { ...settings, worker }, ...options }).then((hub) => {
    const dispose = hub[Symbol.asyncDispose];
    hub[Symbol.asyncDispose] = () => dispose().finally(() => rmSync(dataDir, { recursive: true, force: true }));
    return hub;
  });
}

/**
 * Starts a parent under a stand-in for `docker`. `answerFor(member, state)` makes it say that the engine is
 * `unreachable`, or that the member's container is `running`, until it is made `truthful` again.
 */
export async function startInShakyEngine(hub, id) {
  const folder = join(hub.dataDir, `engine-${id}`);
  mkdirSync(folder);
  const docker = writeProgram(
    join(folder, 'docker'),
    `[ "$1" = run ] && ${IDLE}
case "$(cat "${folder}/\${@: -1}" 2>/dev/null)" in
  unreachable) echo "Cannot connect to the Docker daemon" >&2; exit 1 ;;
  running) echo true ;;
  *) echo "No such container" >&2; exit 1 ;;
esac`,
  );
  const command = [docker, 'run', '--rm', '--init', '--network=host', '--name', '{session}'];
  command.push('-v', '{session_dir}:{session_dir}', 'image', '--config', '{config}', '--session', '{session}');
  const worker = { stopTimeoutMs: 200, sigtermGraceMs: 200, sigkillGraceMs: 1000 };
  const parent = await Member.startWith(hub, id, { launcher: { kind: 'command', command }, worker });
  return { parent, command, answerFor: (member, state) => writeFileSync(join(folder, member.id), state) };
}
