import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** One line of the report. `atMost` or `atLeast` is the target for `ours / theirs`; with neither, it is only reported. */
export type Comparison = {
  name: string;
  unit: string;
  ours: number;
  theirs: number;
  against: string;
  atMost?: number;
  atLeast?: number;
  /** The worst ratio that passes: what has been reached, less noise. It is a least value beside `atLeast`. */
  floor?: number;
  note?: string;
};

export function percentile(values: number[], fraction: number): number {
  const value = values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * fraction))];
  if (value === undefined) throw new Error('nothing was measured');
  return value;
}

export function median(values: number[]): number {
  return percentile(values, 0.5);
}

/** Runs the candidates in turn, round after round, so that a noisy moment falls on all of them. */
export async function interleave<Name extends string, Sample>(
  rounds: number,
  candidates: Record<Name, () => Promise<Sample> | Sample>,
): Promise<Record<Name, Sample[]>> {
  const names = Object.keys(candidates) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as Sample[]])) as Record<Name, Sample[]>;
  for (let round = 0; round < rounds; round++) for (const name of names) samples[name].push(await candidates[name]());
  return samples;
}

export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function waitFor<Value>(read: () => Promise<Value> | Value, pollMs = 5): Promise<NonNullable<Value>> {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await Bun.sleep(pollMs)) {
    const value = await read();
    if (value) return value;
  }
  throw new Error(`timed out waiting for ${read}`);
}

/** Resident memory now (`VmRSS`) or at its peak (`VmHWM`). */
export function memoryMb(pid: number, field: 'VmRSS' | 'VmHWM' = 'VmRSS'): number {
  const [, kilobytes] = new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8')) ?? [];
  return Number(kilobytes) / 1024;
}

/** The share of one core that a process's main thread has used since the call. */
export function watchLoad(pid: number): () => number {
  const cpuMs = (): number => Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, 'utf8'), 10) / 1e6;
  const [used, start] = [cpuMs(), performance.now()];
  return () => (cpuMs() - used) / (performance.now() - start);
}

export function scratchDirectory(): { path: string } & Disposable {
  const path = mkdtempSync(join(tmpdir(), 'simplex-bench-'));
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
}
