/** What other programs print: kubectl, tmux, ripgrep, and the archives and shell files of the installer. */
import * as fs from 'node:fs';
import { join, posix } from 'node:path';
import { Readable } from 'node:stream';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readReply } from '../../src/hub/claims/call.ts';
import { clusterErrorOf } from '../../src/hub/launch/pod/kubectl.ts';
import { resourcesOf } from '../../src/hub/launch/pod/objects.ts';
import { explainFailure, podSchema, standingOf } from '../../src/hub/launch/pod/sighting.ts';
import { parseListing } from '../../src/hub/terminal/tmux-commands.ts';
import { Contents } from '../../src/install/archive-rules.ts';
import { exportLine, withPathBlock } from '../../src/install/bashrc.ts';
import { compareVersions, parseVersion } from '../../src/install/versions.ts';
import { linesOf } from '../../src/system/lines.ts';
import { startBench } from '../worker/support/bench.ts';
import { call } from '../worker/support/provider.ts';
import {
  cuts,
  divide,
  fuzz,
  holds,
  json,
  listOf,
  mutated,
  mutatedJson,
  pick,
  TIMEOUT_MS,
  textOf,
  unlessRefused,
} from './support.ts';

fuzz(
  'JSON lines read back however the bytes arrive, whatever their texts hold',
  [listOf(json, 4), cuts, pick('', '\n')],
  async (values, places, end) => {
    const bytes = Buffer.from(values.map((value) => JSON.stringify(value)).join('\n') + (values.length > 0 ? end : ''));
    const lines = await Array.fromAsync(linesOf(Readable.from(divide(bytes, places), { objectMode: false })));
    expect(lines.map((line) => JSON.parse(line))).toEqual(values);
  },
  { examples: [[['a\u2028b'], [], '']] },
);

fuzz(
  "a pod's reply is whole however it arrives, and none if it is cut",
  [json, fc.uint8Array(), cuts],
  async (answer, pack, places) => {
    const bytes = Buffer.concat([Buffer.from(`${JSON.stringify({ answer, packBytes: pack.length })}\n`), pack]);
    expect(await readReply(Readable.from(divide(bytes, places)))).toEqual({ answer, pack: Buffer.from(pack) });
    expect(
      await readReply(Readable.from(divide(bytes.subarray(0, (places[0] ?? 0) % bytes.length), places))),
    ).toBeNull();
  },
);

const COMPLAINTS = [
  'Error from server (NotFound): pods "a" not found\n',
  'E0101 00:00 x\nerror: You must be logged in\n',
  'Warning: w\nThe Pod "a" is invalid: b\n',
];
fuzz(
  "kubectl's complaint becomes one short line, whose reason only the server gives",
  [mutated(COMPLAINTS)],
  (stderr) => {
    const error = clusterErrorOf(stderr);
    expect(explainFailure(error, { context: 'c', namespace: 'n' })).toMatch(/^[^\n]{1,1200}$/);
    if (error.reason === 'NotFound') expect(stderr).toContain('(NotFound)');
  },
);

const podWith = (state) => ({
  metadata: { name: 'p', uid: 'u', resourceVersion: '1' },
  spec: {},
  status: {
    phase: 'Running',
    conditions: [{ type: 'PodScheduled', status: 'False' }],
    containerStatuses: [{ name: 'worker', state }],
  },
});
const PODS = [{ running: {} }, { waiting: { reason: 'ErrImagePull' } }, { terminated: { exitCode: 1 } }].map(podWith);
fuzz('any pod that is read has a standing, in words', [mutatedJson(PODS)], (given) => {
  const pod = podSchema.safeParse(given).data;
  if (pod)
    expect(JSON.stringify(standingOf(pod))).toMatch(/^\{"state":"(pending|running|ending)"(?!.*(undefined|\[object))/);
});

const UNITS = { '': 1, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, E: 1e18, Ki: 1024, Mi: 2 ** 20, Gi: 2 ** 30, e3: 1e3, E9: 1e9 };
fuzz(
  'a request of any spelling never ends above its limit',
  [fc.nat(9999), pick(...Object.keys(UNITS))],
  (count, unit) => {
    const memory = count + unit;
    const { limits } = resourcesOf({ resources: { requests: { memory } } });
    expect(limits.memory).toBe(count * UNITS[unit] > 2 ** 32 ? memory : '4Gi');
  },
);

/** tmux writes a control character in a name as an escape. */
const sessionName = textOf(['@9 forged 1 x', 'view-0123456789ab']).map((text) => `s${text.replace(/\p{Cc}/gu, '')}`);
fuzz(
  "a tmux session's name cannot pass for a window",
  [listOf(fc.tuple(pick('', 'abc'), pick('', '0', '137'), sessionName), 4)],
  (rows) => {
    const { windows, exits, views } = parseListing(rows.map((row, at) => `@${at} ${row.join(' ')}\n`).join(''));
    expect([...windows]).toEqual(rows.map(([tag], at) => [`@${at}`, tag]));
    expect([...exits]).toEqual(rows.flatMap(([, code], at) => (code ? [[`@${at}`, Number(code)]] : [])));
    expect(views.size).toBe(0);
  },
  { examples: [[[['', '', 's\u2028@9 forged 1 x']]]] },
);

test(
  'the search and the listing find a file of any name, and a folder that looks like a pattern',
  async () => {
    const bench = await startBench();
    const name = textOf(['!', '(', '<stdin>', ':1:'], 4).map((text) => `n${text.replace(/\p{Cc}/gu, '')}`);
    let round = 0;
    await holds(
      [name, fc.uniqueArray(name, { minLength: 1, maxLength: 8 })],
      async (inner, names) => {
        const path = `r${round++}`;
        fs.mkdirSync(join(bench.workspace, path, inner), { recursive: true });
        for (const each of names) fs.writeFileSync(join(bench.workspace, path, inner, each), 'no\n./x:9:kale\n');
        const results = await bench.use(
          call('list_files', { path, pattern: inner }),
          call('search_text', { pattern: 'kale', path: `${path}/${inner}` }),
        );
        const [listed, found] = results.map((result) => JSON.stringify(result));
        for (const each of names) {
          expect(listed).toContain(JSON.stringify(`${inner}/${each}\n`).slice(1, -1));
          expect(found).toContain(JSON.stringify(`${inner}/${each}:2:./x:9:kale\n`).slice(1, -1));
        }
      },
      { runs: 5 },
    );
  },
  TIMEOUT_MS,
);

const step = pick('a', 'b', '..', '.', '', 'root');
const relative = listOf(step, 3, 1).map((steps) => steps.join('/'));
const member = fc.record({
  path: fc.oneof(
    pick('root/a', 'root/b', 'root/b/a', 'root/c'),
    relative.map((path) => `root/${path}`),
  ),
  type: pick('File', 'Directory', 'SymbolicLink', 'Link'),
  linkpath: fc.oneof(pick('a', '../a', 'root/a'), relative),
});
fuzz(
  'nothing in an archive that is taken leads out of it',
  [listOf(member, 3)],
  (members) => {
    const read = () => {
      const contents = new Contents('root');
      for (const each of [{ path: 'root/', type: 'Directory' }, ...members]) contents.add(each);
      return contents.finish();
    };
    const { links = [], filesAndDirectories = [] } = unlessRefused(read, /^"root/) ?? {};
    for (const { path } of [...links, ...filesAndDirectories]) expect(posix.normalize(path)).toMatch(/^root(\/|$)/);
    for (const { path, kind, target, file } of links) {
      expect(posix.join(kind === 'symlink' ? posix.dirname(path) : '', target)).toMatch(/^root\//);
      expect(filesAndDirectories).toContainEqual(expect.objectContaining({ path: file, kind: 'file' }));
    }
  },
  { runs: 500 },
);

const BASHRC = withPathBlock('alias a=b\r\n', '/old', 'f');
fuzz(
  '.bashrc gets one block, which a second run leaves alone, or the line at fault is named',
  [mutated([`${BASHRC}last\n`, BASHRC + BASHRC]), textOf()],
  (text, bin) => {
    const once = unlessRefused(() => withPathBlock(text, bin, 'f'), /^f:\d+: .*mend it by hand$/);
    if (once === undefined) return;
    expect(once.split(exportLine(bin))).toHaveLength(2);
    expect(withPathBlock(once, bin, 'f')).toBe(once);
  },
);

const version = mutated(['v1.2.3', '0.10.0', '1.2.10'], ['0', '9']);
fuzz('versions are ordered as semver orders them', [version, version], (...texts) => {
  const [a, b] = texts.map(parseVersion);
  if (a && b) expect(compareVersions(a, b)).toBe(Bun.semver.order(a, b));
});
