import { cpus } from 'node:os';
import { checkouts } from './checkouts.ts';
import { confinement } from './confinement.ts';
import { echo } from './echo.ts';
import { exchanges } from './exchanges.ts';
import { finding } from './finding.ts';
import { fleet } from './fleet.ts';
import type { Comparison } from './measure.ts';
import { opening } from './opening.ts';
import { overview } from './overview.ts';
import { pods } from './pods.ts';
import { fold, search } from './scaling.ts';
import { startup } from './startup.ts';
import { throughput } from './throughput.ts';

const BENCHMARKS: Record<string, () => Promise<Comparison[]>> = {
  startup,
  throughput,
  fleet,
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

function describe({ name, unit, ours, theirs, against, atMost, atLeast, note }: Comparison): {
  text: string;
  met: boolean;
} {
  const round = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 });
  const ratio = ours / theirs;
  const met = ratio <= (atMost ?? Number.POSITIVE_INFINITY) && ratio >= (atLeast ?? 0);
  const bound = atMost ? `at most ${round(atMost)}` : atLeast ? `at least ${round(atLeast)}` : '';
  const verdict = bound && `, target ${bound}: ${met ? 'met' : 'MISSED'}`;
  const figures = `${round(ours)} ${unit} against ${round(theirs)} (${against}), ratio ${round(ratio)}${verdict}`;
  return { text: [name, figures, ...(note ? [note] : [])].join('\n  '), met };
}

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
console.log(`${cpus().length} x ${cpus()[0]?.model}, Bun ${Bun.version}; medians of interleaved rounds\n`);
for (const name of chosen) {
  const benchmark = BENCHMARKS[name] ?? ON_REQUEST[name];
  if (!benchmark)
    throw new Error(`no benchmark "${name}"; there are: ${Object.keys({ ...BENCHMARKS, ...ON_REQUEST }).join(', ')}`);
  for (const { text, met } of (await benchmark()).map(describe)) {
    console.log(text);
    if (!met) process.exitCode = 1;
  }
}
process.exit();
