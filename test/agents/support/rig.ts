/** A hub, a scripted model and a user's home folder, for one real agent. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { foldEntries } from '../../../protocol/transcript/fold.ts';
import { startHub, until } from '../../support/hub.ts';
import { AGENT_PATH } from '../../support/needs.ts';
import { KEY } from './agents.ts';
import { startModel } from './model.ts';

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
}

function isOver({ process, requests }, requestId) {
  if (process?.state === 'failed' || process?.state === 'exited') throw new Error(JSON.stringify(process));
  return requests.every((each) => each.requestId !== requestId || each.endedAt);
}

/** The agent's key is stored in the hub, as the panel would. `address` turns the model's URL into the one to use. */
export async function startRig(
  agent,
  { lenient = true, files = {}, address = (url) => url, key = KEY, settings } = {},
) {
  // Not under /tmp, which a confined agent does not see.
  const root = realpathSync(mkdtempSync('/var/tmp/simplex-offline/agent-'));
  const [home, workspace] = ['home', 'work space'].map((name) => join(root, name));
  const model = await startModel();
  const url = address(model.url);
  writeFiles(home, { ...agent.home(url, lenient), ...files });
  writeFiles(workspace, { 'notes.txt': 'one\n' });
  const git = (...words) => execFileSync('git', ['-C', workspace, ...words], { encoding: 'utf8' });
  git('init', '--quiet', '--initial-branch=main');
  git('config', 'user.name', 'A user');
  git('config', 'user.email', 'user@example.com');
  git('add', '.');
  git('commit', '--quiet', '--message=Begin');
  const inherited = Object.keys(process.env).filter((name) =>
    /^(XDG_|ANTHROPIC_|CLAUDE|OPENAI_|CODEX_|GEMINI_)/.test(name),
  );
  const env = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    ...{ HOME: home, PATH: AGENT_PATH, NODE_ENV: undefined, VITEST: undefined, CI: undefined },
    ...agent.env(url),
  };
  const hub = await startHub({
    mock: false,
    env,
    settings,
    dataDir: join(mkdirSync(join(root, 'hub'), { recursive: true })),
  });
  if (key) await hub.api.config.setKey.mutate({ name: agent.keyName, value: key });

  const rig = {
    ...{ hub, model, home, workspace, root, git, env },
    id: '',
    path: (name) => join(workspace, name),
    exists: (name) => existsSync(rig.path(name)),
    text: (name) => readFileSync(rig.path(name), 'utf8'),

    /** Makes a session, which later calls speak of. */
    async begin(id, { confirmMode = 'ask', ...spec } = {}) {
      rig.id = id;
      await hub.api.session.create.mutate({ id, spec: { workspace, acp: { command: agent.command }, ...spec } });
      await hub.api.session.setConfirmMode.mutate({ id, mode: confirmMode });
    },
    /** The model will take these steps. Returns the request's id. */
    async send(steps = [], { text = 'Go on.', ...more } = {}) {
      model.script.splice(0, Infinity, ...steps);
      return (await hub.api.session.send.mutate({ id: rig.id, text, ...more })).requestId;
    },
    async outcome(requestId) {
      await hub.session(rig.id, (session) => isOver(session, requestId));
      return hub.outcome(rig.id, requestId);
    },
    /** For a run in which nobody must be asked anything. */
    async run(steps, more) {
      const requestId = await rig.send(steps, more);
      const session = await hub.session(rig.id, (each) => each.pendingApprovals > 0 || isOver(each, requestId));
      const [asked] = session.pendingApprovals > 0 ? await hub.api.approval.list.query() : [];
      if (!asked) return rig.outcome(requestId);
      await hub.api.session.cancel.mutate({ id: rig.id });
      throw new Error(`A person was asked: ${JSON.stringify(asked)}`);
    },
    async decide(decision, reason) {
      const approval = await hub.approval(rig.id);
      await hub.api.approval.decide.mutate({ id: approval.id, decision, reason });
      return approval;
    },
    rows: async () => foldEntries(await hub.entries(rig.id)),
    lastCall: async () => (await rig.rows()).findLast(({ kind }) => kind === 'tool'),
    /** All that the model was last sent. */
    heard: () => JSON.stringify(model.requests.at(-1).body),
    appears: (name) => until(() => rig.exists(name), `${name} to be made`),

    async [Symbol.asyncDispose]() {
      await hub[Symbol.asyncDispose]();
      model[Symbol.dispose]();
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  return rig;
}
