/** What must hold after any faults. Each oracle yields a sentence for each thing that does not. */
import { Database } from 'bun:sqlite';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { folder } from '../../checkouts/support.ts';
import { leftoversIn, ownWork, textOf } from '../../landing/support.ts';
import { deliveryOf } from './client.ts';
import { sessionOf, taskIn, taskOfCall } from './model.ts';
import { workIn } from './users.ts';

const repeatedIn = (items) => [...Map.groupBy(items, String)].filter(([, all]) => all.length > 1).map(([key]) => key);

function* differences(what, actual, expected) {
  const at = [...actual, null].findIndex((_, index) => !isDeepStrictEqual(actual[index], expected[index]));
  if (at < 0) return;
  yield `${what}: at ${at} there is ${JSON.stringify(actual[at])}, and not ${JSON.stringify(expected[at])}`;
}

function* messages({ sessions, logs }, _world, { sent }) {
  const isQueued = (task) => deliveryOf(task) === 'queue';
  for (const [id, { turns, requests }] of Object.entries(sessions)) {
    const logged = logs[id].stored.filter(({ kind }) => kind === 'input').map(({ requestId }) => requestId);
    const heard = turns.flatMap(({ user }) => taskIn(JSON.stringify(user)) ?? []);
    yield* differences(`the messages in the log of ${id}`, logged.toSorted(), sent[id].toSorted());
    yield* differences(`the order of the queue of ${id}`, logged.filter(isQueued), sent[id].filter(isQueued));
    yield* differences(`the conversation of ${id}`, heard, logged);
    for (const { requestId, state, detail } of requests) {
      if (state !== 'finished') yield `${requestId} is ${state}: ${detail}`;
    }
    const { requestId, status, detail } = requests.at(-1);
    if (status !== 'completed') yield `${requestId}, sent after the last fault, is ${status}: ${detail}`;
  }
}

function* entries({ logs }, { hub }) {
  for (const [id, { shown, stored }] of Object.entries(logs)) {
    yield* differences(`the log of ${id}, against what a subscriber saw`, stored, shown);
    const events = stored.filter(({ kind }) => kind === 'event');
    for (const twice of repeatedIn(events.map(({ workerId, sequence }) => `${workerId} ${sequence}`))) {
      yield `${id} has the event ${twice} twice`;
    }
    if (id !== 'noisy' && stored.some(({ kind }) => kind === 'gap')) yield `the log of ${id} has a gap`;
  }
  using database = new Database(join(hub.dataDir, 'hub.db'));
  yield* differences('hub.db', database.query('PRAGMA integrity_check').values().flat(), ['ok']);
}

function* commands({ ledger, decisions }, { sessions }, { approved }) {
  for (const task of repeatedIn(ledger.ran.map(({ task }) => task))) yield `${task} ran twice`;
  const granted = decisions.filter(({ decision }) => decision === 'approved');
  const onRecord = new Set(granted.map(({ call, access }) => `${taskOfCall(call)} ${access}`));
  for (const { task, access } of ledger.ran) {
    const { mode } = sessions[sessionOf(task)];
    if (!onRecord.has(`${task} ${access}`))
      yield `${task} ran as "${access}", and the audit trail has no such approval`;
    if (mode === 'ask' && !approved.has(task)) yield `${task} ran, and nobody approved it`;
    if (mode === 'auto' && access !== 'confined') yield `${task} ran unconfined in Auto mode`;
  }
}

function* soundness(place) {
  try {
    place.git('fsck', '--strict', '--no-dangling');
  } catch (error) {
    yield `${place.path} is damaged: ${error.stdout}${error.stderr}`;
  }
  const locks = readdirSync(place.path, { recursive: true }).filter((name) => name.endsWith('.lock'));
  if (locks.length > 0) yield `${place.path} has the locks ${locks}`;
}

function* repositories(_evidence, { hub, repo, inPlace, sessions }) {
  const inHub = Object.keys(sessions).flatMap((id) => [`checkpoints/${id}`, `checkouts/${id}/workspace/.git`]);
  const places = inHub.map((path) => join(hub.dataDir, path)).filter((path) => existsSync(path));
  for (const place of [repo, inPlace, ...places.map(folder)]) yield* soundness(place);
  yield* differences("files of the hub's in the user's repository", leftoversIn(repo), []);
  yield* differences("the owner's work", [ownWork(repo)], [repo.workAtFirst]);
  const { untracked, ...rest } = ownWork(inPlace);
  const own = Object.fromEntries(Object.entries(untracked).filter(([name]) => !name.startsWith('work/')));
  yield* differences("the owner's work in place", [{ ...rest, untracked: own }], [inPlace.workAtFirst]);
}

function* landedWork({ ledger, landings }, { repo, sessions }, { landed }) {
  const commits = repo.git('rev-list', '--reverse', `${repo.first}..main`).split('\n');
  const audited = landings.map(({ commit }) => commit);
  yield* differences('the branch, against the audit trail', commits, audited);
  for (const commit of landed) if (!commits.includes(commit)) yield `${commit} landed, and is not on the branch`;
  const changed = repo.git('log', '--format=', '--name-status', `${repo.first}..main`).split('\n');
  for (const change of changed) if (!change.startsWith('A\twork/')) yield `a landing made the change "${change}"`;
  const files = workIn(repo.path);
  for (const task of ledger.wrote) {
    const { checkout, workspace } = sessions[sessionOf(task)].spec;
    const text = checkout ? files[task] : textOf(join(workspace, 'work', task));
    if (text !== `${task}\n`) yield `the file that ${task} wrote is lost`;
  }
  for (const { id, branch } of Object.keys(sessions).map((id) => ({ id, branch: `simplex/${id}` }))) {
    if (!sessions[id].spec.checkout) continue;
    if (repo.git('diff', '--name-only', `main...${branch}`)) yield `${branch} has not followed its task`;
  }
}

function* processes({ left }) {
  for (const pid of left) yield `this still runs: ${textOf(`/proc/${pid}/cmdline`).replaceAll('\0', ' ')}`;
}

const ORACLES = { messages, entries, commands, repositories, landedWork, processes };

export function violationsIn(evidence, world, client) {
  const found = Object.entries(ORACLES).flatMap(([name, oracle]) =>
    [...oracle(evidence, world, client)].map((sentence) => `${name}: ${sentence}`),
  );
  return [...new Set(client.violations), ...found];
}
