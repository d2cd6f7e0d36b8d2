import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { AFTER, BEFORE, filesOf, scene, startStruckHub } from './struck-hub.ts';
import { leftoversIn, lines } from './support.ts';

const KILLS = Number(process.env.LANDING_KILLS ?? 12);
const SEED = Number(process.env.FAULT_SEED ?? 1);

/** What happens at the chosen git command. `kill 0` takes git with the hub, and the shell that moves the branch. */
const BLOWS = {
  'the hub, before': 'kill -9 $hub; exec $git "$@"',
  'the hub, after': '$git "$@"; code=$?; kill -9 $hub; exit $code',
  'all, before': 'kill -9 $hub 0',
  'all, after': '$git "$@"; kill -9 $hub 0',
};

test(`the hub killed at ${KILLS} seeded moments of checkpoint, restore, update and land loses and tears nothing`, {
  timeout: KILLS * 30_000,
}, async () => {
  await using hub = await startStruckHub();
  const acts = {
    checkpoint: ({ id }) => hub.api.changes.list.query({ id }),
    restore: ({ restore }) => restore('1'),
    update: ({ update }) => update(),
    land: ({ land }) => land({ check: 'test -e new/y' }),
  };
  const calls = {};
  for (const [name, act] of Object.entries(acts)) {
    const { one } = await scene(hub, `count-${name}`);
    ({ calls: calls[name] } = await hub.strike({ nth: 1e6, blow: ':' }, () => act(one)));
  }
  const moment = fc.record({ share: fc.nat(999), blow: fc.constantFrom(...Object.keys(BLOWS)) });
  let struck = 0;
  for (const [round, { share, blow }] of (
    await fc.sample(moment, { seed: SEED, numRuns: 2 * KILLS, unbiased: true })
  ).entries()) {
    if (struck === KILLS) break;
    const name = ['checkpoint', 'land', 'restore', 'land', 'update', 'land'][round % 6];
    const { one, expectToLand } = await scene(hub, `round-${round}`);
    const nth = 1 + Math.floor((calls[name] * share) / 1000);
    if ((await hub.strike({ nth, blow: BLOWS[blow] }, () => acts[name](one))).wasStruck) {
      struck++;
      await hub.start();
    }
    const undo = (await one.checkpoints()).find(({ reason }) => reason === 'before-restore');
    if (undo) expect(filesOf(one.files)).toEqual({ ...BEFORE, 'a.txt': lines() });
    if (undo) await one.restore(undo.id);
    await expectToLand().catch((error) => {
      throw Object.assign(error, { message: `round ${round}, ${name}, call ${nth}, ${blow}: ${error.message}` });
    });
  }
  expect(struck).toBe(KILLS);
});

const [MOVING, WRITING] = ['update-ref -m simplex-hub:*', 'read-tree -m -u*'];

test('with only the hub killed, the branch and its files get to the end before another hub starts', async () => {
  await using hub = await startStruckHub();
  const { repo, one, expectWhole, expectToLand } = await scene(hub, 'alone');
  await hub.strike({ pattern: MOVING, blow: BLOWS['the hub, before'] }, () => one.land());
  await until(() => leftoversIn(repo).length === 0);
  expect(expectWhole()).toBe(true);
  await hub.start();
  await expectToLand();
});

const HALFWAY = 'rm -r gone; rm a.txt; printf "a new" >z.txt; : >"$GIT_INDEX_FILE.lock"';
const TORN = {
  'while git holds the locks of the branch': [
    MOVING,
    'echo $5 >"$GIT_DIR/$4.lock"; : >"$GIT_DIR/HEAD.lock"; kill -9 $hub 0',
  ],
  'between the branch and its files': [MOVING, BLOWS['all, after']],
  'in the middle of a file': [WRITING, `${HALFWAY}; kill -9 $hub 0`],
  'between the files and the index': [WRITING, BLOWS['all, after']],
};

test.for(Object.keys(TORN))('with git killed too %s, the next hub repairs the checkout', async (name) => {
  await using hub = await startStruckHub();
  const { repo, one, expectToLand } = await scene(hub, 'torn');
  const [pattern, blow] = TORN[name];
  await hub.strike({ pattern, blow }, () => one.land());
  expect(leftoversIn(repo)).toContain('index.lock');
  await hub.start();
  await expectToLand();
});

test('a repair leaves a file that the owner edited after the kill', async () => {
  await using hub = await startStruckHub();
  const { repo, one } = await scene(hub, 'edited');
  await hub.strike({ pattern: WRITING, blow: BLOWS['all, before'] }, () => one.land());
  repo.write({ 'z.txt': 'mine\n' });
  await hub.start();
  expect(filesOf(repo)).toEqual({ ...AFTER, 'z.txt': 'mine\n' });
  expect((await one.notices()).map(({ message }) => message)).toContainEqual(
    expect.stringMatching(/as you left them: z\.txt/),
  );
});

test('when git cannot write every file, the branch and the files go back, and the result says why', async () => {
  await using hub = await startStruckHub();
  const { one, expectWhole, expectToLand } = await scene(hub, 'full');
  const blow = `mv $at/fired $at/spent; rm -r gone a.txt; printf "a new" >z.txt; echo "No space left on device" >&2; exit 128`;
  await hub.strike({ pattern: WRITING, blow }, () => one.land());
  expect((await one.landing()).last.result).toMatchObject({
    status: 'blocked',
    reason: expect.stringContaining('No space left'),
  });
  expect(expectWhole()).toBe(false);
  await expectToLand();
});

/** Runs git once whoever waits for it has had the time to act as if it were gone. */
const LATE = 'sleep 1.5; $git "$@"; : >$at/late';

test('a git that outlives the shell of its landing is waited for, so the branch never moves unrecorded', async () => {
  await using hub = await startStruckHub();
  const { one, expectWhole, expectToLand } = await scene(hub, 'orphan');
  await hub.strike({ pattern: MOVING, blow: `kill -9 $PPID; ${LATE}`, isFatal: false }, () => one.land());
  expect((await one.landing()).last.result.status).toBe('landed');
  expect(expectWhole()).toBe(true);
  await expectToLand();
});

test('the next hub waits for the git of a killed one, which could still remove files', async () => {
  await using hub = await startStruckHub();
  const { one, expectToLand } = await scene(hub, 'late');
  const archive = () => hub.api.session.update.mutate({ id: one.id, archived: true }).then(() => hub.process.exited);
  const hasReadIndex = 'cp "$GIT_INDEX_FILE" $at/index; GIT_INDEX_FILE=$at/index';
  await hub.strike({ pattern: '*read-tree --reset -u*', blow: `${hasReadIndex}; kill -9 $hub; ${LATE}` }, archive);
  await hub.start();
  await one.run();
  await until(() => hub.bin.has('late'));
  expect(filesOf(one.files)).toEqual({ ...AFTER, 'a.txt': lines({ 1: 'task' }) });
  await expectToLand();
});
