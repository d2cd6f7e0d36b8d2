/** One real cluster for all of these, with a namespace for each part. */
import { afterAll, beforeAll, describe } from 'vitest';
import { needs } from '../support/needs.ts';
import { deployedHub } from './deployed-hub.ts';
import { faults } from './faults.ts';
import { refusals } from './refusals.ts';
import { startCluster } from './support/cluster.ts';
import { work } from './work.ts';

needs('kubernetes', 'git', 'tmux', 'openssl');

const shared = { cluster: undefined };
beforeAll(async () => {
  shared.cluster = await startCluster();
  await shared.cluster.addVolumes(30);
}, 600_000);
afterAll(() => shared.cluster?.[Symbol.asyncDispose]());

const options = { timeout: 600_000 };
describe('a hub deployed from the manifests', options, () => deployedHub(shared));
describe('work in a pod', options, () => work(shared));
describe('faults', options, () => faults(shared));
describe('a pod that cannot start', options, () => refusals(shared));
