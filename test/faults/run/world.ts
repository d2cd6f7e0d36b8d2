/** A hub, its sessions and the user's repositories, all on a disk that can be filled. */
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { AGENTS, KEY } from '../../agents/support/agents.ts';
import { writeFiles } from '../../agents/support/rig.ts';
import { repository } from '../../checkouts/support.ts';
import { ownWork } from '../../landing/support.ts';
import { startHub, until } from '../../support/hub.ts';
import { AGENT_PATH } from '../../support/needs.ts';
import { processesMarked } from '../../support/resources.ts';
import { DISK, freeDisk, OFFLINE_FOLDER } from './disk.ts';
import { makeGitTrap } from './git-trap.ts';
import { startModel } from './model.ts';
import { startFaultyNetwork } from './network.ts';

const { opencode } = AGENTS;
/** Enough for a kill to come while git writes them. */
const SOURCES = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`src/${n}.txt`, `${n}\n`.repeat(8000)]));

/** A repository whose owner has work of every kind that is not committed. */
function repositoryInUse(path) {
  const repo = repository({ ...SOURCES, 'own.txt': 'own\n', '.gitignore': '.env\n' }, path);
  repo.write({ 'own.txt': 'staged\n' });
  repo.git('add', 'own.txt');
  repo.write({ 'own.txt': 'unstaged\n', 'notes.txt': 'untracked\n', '.env': 'ignored\n' });
  return Object.assign(repo, { first: repo.git('rev-parse', 'HEAD'), workAtFirst: ownWork(repo) });
}

export function killIfThere(pid) {
  try {
    return process.kill(pid, 'SIGKILL');
  } catch {
    return false;
  }
}

/** `agentMode` is the mode of the session that runs opencode. */
export async function startWorld({ agentMode }) {
  await using stack = new AsyncDisposableStack();
  const [onDisk, beside] = [DISK, OFFLINE_FOLDER].map((parent) => mkdtempSync(join(parent, 'run-')));
  for (const path of [onDisk, beside]) stack.defer(() => rmSync(path, { recursive: true, force: true, maxRetries: 5 }));
  const made = (...names) => mkdirSync(join(...names), { recursive: true });
  const [home, ledger, outside] = ['home', 'ledger', 'outside'].map((name) => made(beside, name));
  const trap = makeGitTrap(made(beside, 'bin'));
  const model = stack.use(startModel(ledger, outside));
  writeFiles(home, opencode.home(model.url, true));
  const [repo, inPlace] = ['répo', 'in place'].map((name) => repositoryInUse(join(onDisk, name)));

  // The hub's git gets few variables, and HOME is one of them.
  const processes = () => [...new Set([`HOME=${home}`, `FAULT_RUN=${beside}`].flatMap(processesMarked))];
  stack.defer(() => processes().forEach(killIfThere));
  const unset = [...Object.keys(process.env).filter((name) => name.startsWith('XDG_')), 'NODE_ENV', 'VITEST', 'CI'];
  const env = { ...Object.fromEntries(unset.map((name) => [name, undefined])), ...opencode.env() };
  const link = { connectHost: '127.0.0.2', initialBackoffMs: 20, maxBackoffMs: 100, idleTimeoutSeconds: 2 };
  const hub = await startHub({
    mock: false,
    dataDir: made(onDisk, 'hub'),
    env: { ...env, HOME: home, PATH: `${trap.folder}:${AGENT_PATH}`, FAULT_RUN: beside },
    settings: {
      worker: { ...link, sleepAfterMs: 700 },
      limits: { pingIntervalMs: 1000 },
      sandbox: { write: [ledger] },
    },
  });
  stack.use(hub);
  stack.defer(freeDisk);
  stack.defer(trap.release);
  const network = stack.use(await startFaultyNetwork(Number(new URL(hub.url).port)));
  await hub.api.config.setKey.mutate({ name: opencode.keyName, value: KEY });

  const builtIn = { baseUrl: model.url, model: 'ledger' };
  const sessions = {
    asking: { mode: 'ask', spec: { ...builtIn, workspace: made(onDisk, 'plain') } },
    sleepy: { mode: 'auto', spec: { ...builtIn, workspace: inPlace.path } },
    left: { mode: 'auto', spec: { ...builtIn, workspace: repo.path, checkout: true } },
    right: { mode: 'ask', spec: { ...builtIn, workspace: repo.path, checkout: true } },
    agent: { mode: agentMode, spec: { acp: { command: opencode.command }, workspace: repo.path, checkout: true } },
  };
  for (const [id, { mode, spec }] of Object.entries(sessions)) {
    await hub.api.session.create.mutate({ id, spec });
    await hub.api.session.setConfirmMode.mutate({ id, mode });
  }
  // Without it a hub cannot start on a full disk.
  await until(() => existsSync(join(hub.dataDir, 'hub.reserve')), 'the reserve');
  const resources = stack.move();
  const world = { hub, model, network, trap, repo, inPlace, sessions, processes, onDisk, home };
  return { ...world, [Symbol.asyncDispose]: () => resources.disposeAsync() };
}
