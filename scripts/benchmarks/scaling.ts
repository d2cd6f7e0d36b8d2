import { textPart } from '../../protocol/content.ts';
import type { Entry } from '../../protocol/entries.ts';
import { Transcript } from '../../protocol/transcript/fold.ts';
import { type Comparison, interleave, median, scratchDirectory, timed, waitFor } from './measure.ts';
import { seedDataDirectory } from './seed.ts';
import { type BenchHub, startHubProcess } from './servers.ts';

const GROWTH = 10;
/** The larger job is set beside ten runs of the usual one, so a cost in step with the work gives a ratio of 1. */
const AGAINST = 'ten of the usual size';
const RARE_WORD = 'module1234';
const ONLY_WORD = '**module1234**';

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
  const timesOf = async (query: string): Promise<Pick<Comparison, 'unit' | 'ours' | 'theirs' | 'against'>> => {
    const asking =
      ({ api }: BenchHub) =>
      () =>
        timed(() => api.session.search.query({ query }));
    const samples = await interleave(21, { usual: asking(usual.hub), large: asking(large.hub) });
    return { unit: 'ms', ours: median(samples.large), theirs: median(samples.usual), against: '20,000 entries' };
  };
  const hitsIn = async ({ api }: BenchHub): Promise<number> =>
    (await api.session.search.query({ query: RARE_WORD })).hits.length;
  const [rare, fewHits, manyHits] = [await timesOf(RARE_WORD), await hitsIn(usual.hub), await hitsIn(large.hub)];
  return [
    {
      name: 'Search, indexing 200,000 entries',
      unit: 'ms',
      ours: large.indexMs,
      theirs: usual.indexMs * GROWTH,
      against: AGAINST,
    },
    {
      name: 'Search for a rare word in 200,000 entries, per hit',
      ...rare,
      ours: rare.ours / manyHits,
      theirs: rare.theirs / fewHits,
      atMost: 1.5,
      floor: 0.5,
      note: `${manyHits} hits against ${fewHits}`,
    },
    { name: 'Search for a word that both logs hold once', ...(await timesOf(ONLY_WORD)) },
    { name: 'Search for common words', ...(await timesOf('tests passed')), atMost: GROWTH, floor: 2 },
  ];
}
