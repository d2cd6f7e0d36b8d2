import { textPart } from '../../protocol/content.ts';
import type { Entry } from '../../protocol/entries.ts';
import { Transcript } from '../../protocol/transcript/fold.ts';
import { type Comparison, interleave, median, scratchDirectory, timed, waitFor } from './measure.ts';
import { seedDataDirectory } from './seed.ts';
import { type BenchHub, startHubProcess } from './servers.ts';

const GROWTH = 10;
/** The larger job is set beside ten runs of the usual one, so a cost in step with the work gives a ratio of 1. */
const AGAINST = 'ten of the usual size';

/** One run whose results each come in the reverse order of their calls. */
function toolHeavyRun(exchanges: number, callsEach: number): Entry[] {
  const batches = Array.from({ length: exchanges }, (_, exchange): [string, unknown][] => {
    const calls = Array.from({ length: callsEach }, (_, index) => ({
      id: `c${index}`,
      name: 'read_text',
      arguments: { path: `${exchange}/${index}` },
    }));
    return [
      ['model_response', { content: [textPart('Reading.')], invokes: calls }],
      ['tool_calls', calls],
      ['tool_results', calls.toReversed().map((query) => ({ invoke_return: { query, output: textPart('text') } }))],
    ];
  });
  return batches.flat().map(([event, data], index) => ({
    ...{ cursor: index + 1, at: index, kind: 'event', event, data },
    ...{ workerId: 'w', requestId: 'q', runId: 'r', sequence: index + 1 },
  }));
}

export async function fold(): Promise<Comparison[]> {
  const folding = (logs: Entry[][]) => () =>
    timed(() => logs.map((entries) => new Transcript().append(entries).rows()));
  const samples = await interleave(41, {
    usual: folding(Array.from({ length: GROWTH }, () => toolHeavyRun(32, 32))),
    longer: folding([toolHeavyRun(32 * GROWTH, 32)]),
    wider: folding([toolHeavyRun(32, 32 * GROWTH)]),
  });
  const common = { unit: 'ms', theirs: median(samples.usual), against: AGAINST };
  return [
    { name: 'Transcript fold, 320 exchanges of 32 calls', ours: median(samples.longer), ...common },
    { name: 'Transcript fold, 32 exchanges of 320 calls', ours: median(samples.wider), ...common },
  ];
}

export async function search(): Promise<Comparison[]> {
  await using cleanup = new AsyncDisposableStack();
  const indexed = async (entries: number): Promise<{ hub: BenchHub; indexMs: number }> => {
    const { path } = cleanup.use(scratchDirectory());
    seedDataDirectory(path, { s: entries });
    const hub = cleanup.use(await startHubProcess(path));
    const isIndexed = async (): Promise<boolean> =>
      !(await hub.api.session.search.query({ query: 'module0' })).indexing;
    return { hub, indexMs: await timed(() => waitFor(isIndexed)) };
  };
  const [usual, large] = [await indexed(20_000), await indexed(20_000 * GROWTH)];
  const comparisons: Comparison[] = [
    {
      name: 'Search, indexing 200,000 entries',
      unit: 'ms',
      ours: large.indexMs,
      theirs: usual.indexMs * GROWTH,
      against: AGAINST,
    },
  ];
  for (const query of ['module1234', 'tests passed']) {
    const asking =
      ({ api }: BenchHub) =>
      () =>
        timed(() => api.session.search.query({ query }));
    const samples = await interleave(21, { usual: asking(usual.hub), large: asking(large.hub) });
    const figures = { ours: median(samples.large), theirs: median(samples.usual) };
    comparisons.push({
      name: `Search for "${query}" in 200,000 entries`,
      unit: 'ms',
      ...figures,
      against: '20,000 entries',
      atMost: GROWTH,
    });
  }
  return comparisons;
}
