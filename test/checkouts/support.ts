import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { queueOf } from '../runs/support.ts';
import { until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { command, startProvider } from '../worker/support/provider.ts';

const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_OPTIONAL_LOCKS: '0' };

/** A folder, to read, write and run git in. */
export function folder(path) {
  const git = (...args) => execFileSync('git', args, { cwd: path, env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
  const write = (files) => {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      writeFileSync(join(path, name), content);
    }
  };
  return {
    path,
    git,
    write,
    read: (name) => readFileSync(join(path, name), 'utf8'),
    has: (name) => existsSync(join(path, name)),
    commit(files, message = 'A commit') {
      write(files);
      git('add', '-A');
      git('commit', '-qm', message);
      return git('rev-parse', 'HEAD');
    },
  };
}

export function repository(files = { 'a.txt': 'one\n' }, path = join(tempDir(), 'répo 仓库'), ...flags) {
  needs('git');
  mkdirSync(path, { recursive: true });
  const repo = folder(path);
  repo.git('init', '-qb', 'main', ...flags);
  repo.git('config', 'user.name', 'Owner "O" Ünal');
  repo.git('config', 'user.email', 'owner@example.com');
  if (files) repo.commit(files);
  return repo;
}

/** A session of the built-in agent whose model does what each `run` says. */
export async function task(hub, id, repo, spec = { checkout: true }, mode = 'approve') {
  const provider = await startProvider();
  const given = { workspace: repo.path, baseUrl: provider.url, model: 'm', ...spec };
  const session = await hub.api.session.create.mutate({ id, spec: given });
  if (mode !== 'auto') await hub.api.session.setConfirmMode.mutate({ id, mode });
  else {
    await hub.api.session.start.mutate({ id });
    await hub.session(id, ({ worker }) => worker);
    await hub.api.session.setConfirmMode.mutate({ id, mode });
  }
  const queue = queueOf(hub, id);
  const checkpoints = () => hub.api.changes.checkpoints.query({ id });
  const begin = (step, text = 'go on') => {
    if (step) provider.script.push(typeof step === 'string' ? command(step) : step);
    provider.script.push('done');
    return queue.send(text);
  };
  const finish = async (requestId) => {
    await queue.inState(requestId, 'finished');
    const ofRun = async () => (await checkpoints()).filter((each) => each.requestId === requestId);
    await until(async () => (await ofRun()).some(({ reason }) => reason === 'after-run'), 'the closing checkpoint');
    const taken = await ofRun();
    return { from: taken[0].id, to: taken.at(-1).id };
  };
  const list = (range = {}) => hub.api.changes.list.query({ id, ...range });
  return {
    ...queue,
    ...{ id, session, provider, checkpoints, begin, finish, list },
    files: folder(session.checkout?.path ?? repo.path),
    /** Has the agent run a command, or make another reply, and gives the checkpoints around that run. */
    run: async (step, text) => finish(await begin(step, text)),
    changed: async (range) => (await list(range)).files.map(({ status, path }) => `${status} ${path}`),
    diff: (path, range = {}) => hub.api.changes.diff.query({ id, path, ...range }),
    restore: (checkpoint, more = {}) => hub.api.changes.restore.mutate({ id, checkpoint, ...more }),
    notices: async () => (await hub.entries(id)).filter(({ kind }) => kind === 'notice'),
    /** The messages of one role in the model's latest request. */
    heard: (role = 'user') =>
      provider.requests
        .at(-1)
        .body.messages.filter((message) => message.role === role)
        .map(({ content }) => (typeof content === 'string' ? content : JSON.stringify(content))),
  };
}
