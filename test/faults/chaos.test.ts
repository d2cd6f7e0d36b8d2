/** The fault run. A seed fixes the faults and their order; what they meet depends on the machine's timing too. */
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { Client } from './run/client.ts';
import { freeDisk } from './run/disk.ts';
import { gather } from './run/evidence.ts';
import { violationsIn } from './run/oracles.ts';
import { commandLineOf, HANG_MS, Striker } from './run/strikes.ts';
import { Tally, workDone } from './run/tally.ts';
import { startNoise, startUsers } from './run/users.ts';
import { startWorld } from './run/world.ts';

needs('agents', 'offline', 'bubblewrap', 'git');

const SEED = Number(process.env.FAULT_SEED ?? 1);
const KILLS = Number(process.env.FAULT_KILLS ?? 15);
/** A folder in which a part that fails leaves its disk, opencode's log, its processes, and what its client knew. */
const KEEP = process.env.FAULT_KEEP;
/** A long run is in parts, each with a new hub and the next seed, so that one can be repeated alone. */
const PARTS = Math.ceil(KILLS / 100);
const KILLS_EACH = Math.ceil(KILLS / PARTS);

const total = new Tally();
afterAll(() => console.log(`The fault run, from seed ${SEED}:\n${total}`));

const zerosIn = (counts) => Object.keys(counts).filter((name) => counts[name] === 0);

async function runPart(seed, world, client) {
  const stopNoise = await startNoise(client);
  const finishWork = startUsers(client);
  const striker = new Striker(world, client, total);
  await striker.strike(seed, KILLS_EACH - 1);
  // Every kind of work has been done before the last kill.
  await until(() => zerosIn(workDone(world, client)).length === 0, 'work', HANG_MS).catch(() => {});
  expect(zerosIn(workDone(world, client))).toEqual([]);
  await striker.play([{ name: 'hub' }]);

  let hasFinished = false;
  void Promise.all([stopNoise(), finishWork()]).then(
    () => (hasFinished = true),
    () => {},
  );
  await until(() => hasFinished, 'all work to end and land', HANG_MS);
  const evidence = await gather(world, client);
  const checkpoints = Object.values(evidence.sessions).flatMap((session) => session.checkpoints).length;
  const counts = { ...workDone(world, client), checkpoints };
  for (const [name, count] of Object.entries(counts)) total.add(name, count);
  expect(violationsIn(evidence, world, client)).toEqual([]);
  expect(zerosIn(counts)).toEqual([]);
}

test.for(Array.from({ length: PARTS }, (_, part) => SEED + part))(
  `through ${KILLS_EACH} kills from seed %i, nothing is lost, damaged, left running, or run twice or unapproved`,
  { timeout: 600_000 + KILLS_EACH * 10_000 },
  async (seed) => {
    await using world = await startWorld({ agentMode: seed % 2 === 0 ? 'auto' : 'ask' });
    using client = new Client(world.hub, Object.keys(world.sessions));
    await runPart(seed, world, client).catch((error) => {
      const { view, seen, pending, refusals, violations } = client;
      const latest = [...refusals].sort(([, a], [, b]) => a - b).map(([why]) => why.slice(0, 300));
      console.log(`Seed ${seed}: ${error.message}`, error.actual ?? violations, pending, latest.slice(-10));
      if (KEEP) {
        freeDisk();
        cpSync(world.onDisk, join(KEEP, `${seed}`), { recursive: true });
        const known = { view, seen, refusals: latest, ledger: world.model.ledger(), log: world.hub.process.stderr };
        writeFileSync(join(KEEP, `${seed}/client.json`), JSON.stringify(known));
        writeFileSync(join(KEEP, `${seed}/processes.txt`), world.processes().map(commandLineOf).join('\n'));
        const agentLog = join(world.home, '.local/share/opencode/log');
        if (existsSync(agentLog)) cpSync(agentLog, join(KEEP, `${seed}/opencode`), { recursive: true });
      }
      throw error;
    });
  },
);
