import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

/** Ends the output with one plain line of totals, for CI logs. */
const totals = {
  onTestRunEnd(modules, errors) {
    const states = modules.flatMap((file) => [...file.children.allTests()].map((test) => test.result().state));
    const count = (state) => states.filter((each) => each === state).length;
    const broken = modules.filter((file) => file.errors().length > 0).length + errors.length;
    console.log(`${count('passed')} passed, ${count('failed') + broken} failed`);
  },
};

export default defineConfig({
  root: fileURLToPath(new URL('..', import.meta.url)),
  test: {
    include: ['test/**/*.test.ts'],
    reporters: ['default', totals],
    maxWorkers: 2,
    // These bound a hang; no test asserts on time.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
  },
});
