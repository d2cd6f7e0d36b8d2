import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { offlinePool } from './support/offline-pool.ts';

/** These files run third-party agents or use fixed ports, so each gets a network of its own. */
const OFFLINE = ['test/agents/*.test.ts', 'test/faults/{chaos,half-written}.test.ts', 'test/docs/guide.test.ts'];

/** Lists what `needs` left out, by what is missing. */
function listLeftOut(tests) {
  const lacking = tests.flatMap((test) => {
    const missing = new Set([...(test.module.meta().missing ?? []), ...(test.meta().missing ?? [])]);
    return [...missing].map((need) => ({ need, file: test.module.relativeModuleId }));
  });
  if (lacking.length > 0) console.log('Left out, for want of:');
  for (const [need, group] of Map.groupBy(lacking, (each) => each.need)) {
    const files = new Set(group.map(({ file }) => file));
    console.log(`  ${need}\n    ${group.length} in ${[...files].sort().join(', ')}`);
  }
}

/** Ends the output with what was left out and one plain line of totals, for CI logs. */
const totals = {
  onTestRunEnd(modules, errors) {
    const tests = modules.flatMap((file) => [...file.children.allTests()]);
    const count = (state) => tests.filter((test) => test.result().state === state).length;
    listLeftOut(tests);
    const suites = modules.flatMap((file) => [file, ...file.children.allSuites()]);
    const broken = suites.filter((suite) => suite.errors().length > 0).length + errors.length;
    console.log(`${count('passed')} passed, ${count('failed') + broken} failed`);
  },
};

const scratch = join(tmpdir(), `simplex-test-tools-${process.getuid()}`);

export default defineConfig({
  root: fileURLToPath(new URL('..', import.meta.url)),
  test: {
    projects: [
      { extends: true, test: { name: 'all', include: ['test/**/*.test.ts'], exclude: OFFLINE } },
      { extends: true, test: { name: 'offline', include: OFFLINE, pool: offlinePool } },
    ],
    reporters: ['default', totals],
    // A store of credentials that appears in the account's home ends the confined commands of other test files.
    env: { KUBECACHEDIR: join(scratch, 'kubectl'), CHROME_CONFIG_HOME: join(scratch, 'chromium') },
    maxWorkers: 2,
    // These bound a hang; no test asserts on time.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
  },
});
