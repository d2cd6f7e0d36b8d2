import { cpus } from 'node:os';
import { checkouts } from './checkouts.ts';
import { confinement } from './confinement.ts';
import { connected } from './connected.ts';
import { echo } from './echo.ts';
import { exchanges } from './exchanges.ts';
import { finding } from './finding.ts';
import { fleet } from './fleet.ts';
import type { Comparison } from './measure.ts';
import { opening } from './opening.ts';
import { overview } from './overview.ts';
import { pods } from './pods.ts';
import { fold, search } from './scaling.ts';
import { sleeping } from './sleeping.ts';
import { startup } from './startup.ts';
import { task } from './task.ts';
import { throughput } from './throughput.ts';
import { judge } from './verdict.ts';

const BENCHMARKS: Record<string, () => Promise<Comparison[]>> = {
  task,
  startup,
  throughput,
  fleet,
  connected,
  sleeping,
  opening,
  overview,
  echo,
  exchanges,
  confinement,
  checkouts,
  finding,
  fold,
  search,
};

/** These run only when they are named. */
const ON_REQUEST: typeof BENCHMARKS = { pods };

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
console.log(`${cpus().length} x ${cpus()[0]?.model}, Bun ${Bun.version}; medians of interleaved rounds\n`);
for (const name of chosen) {
  const benchmark = BENCHMARKS[name] ?? ON_REQUEST[name];
  if (!benchmark)
    throw new Error(`no benchmark "${name}"; there are: ${Object.keys({ ...BENCHMARKS, ...ON_REQUEST }).join(', ')}`);
  for (const { text, passes } of (await benchmark()).map(judge)) {
    console.log(text);
    if (!passes) process.exitCode = 1;
  }
}
process.exit();
