/** The list and watch of pods, against a kubectl that prints prepared answers in turn. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PodWatch } from '../../src/hub/launch/pod/watch.ts';
import { until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { holds, listOf, pick, TIMEOUT_MS, textOf } from './support.ts';

/** The context is a folder of answers. Past the last, it notes what it was asked and waits to be ended. */
const KUBECTL = `#!/bin/sh
cd "\${1#--context=}" || exit 1
echo "$4" >> asked
turn=$(($(wc -l < asked)))
[ -f "$turn" ] || exec sleep 600
exec cat "$turn"
`;
const NAMES = ['a', 'b', 'c'];
const BREAKS = {
  expired: '{"type":"ERROR","object":{"kind":"Status","code":410}}\n',
  cut: '{"type":"MODIFIED","object":{"metadata":{"na',
  noise: '<html>\n',
};

const changes = listOf(fc.tuple(pick('MODIFIED', 'MODIFIED', 'DELETED', 'BOOKMARK'), pick(...NAMES), textOf()), 6);
const story = fc.record({
  first: changes,
  seen: changes,
  ending: pick('timeout', ...Object.keys(BREAKS)),
  later: changes,
});

async function follow({ first, seen, ending, later }) {
  const pods = new Map();
  let version = 0;
  const happen = ([type, name, message]) => {
    const metadata = { name, uid: name, resourceVersion: `${++version}` };
    const object = { metadata, spec: {}, status: { message } };
    if (type === 'DELETED') pods.delete(name);
    if (type === 'MODIFIED') pods.set(name, object);
    return `${JSON.stringify({ type, object })}\n`;
  };
  const list = () => JSON.stringify({ metadata: { resourceVersion: `${version}` }, items: [...pods.values()] });
  first.forEach(happen);
  const answers = [list(), seen.map(happen).join('') + (BREAKS[ending] ?? '')];
  const missed = later.map(happen).join('');
  answers.push(ending === 'timeout' ? missed : list());

  const context = tempDir();
  for (const [at, answer] of ['', ...answers].entries()) fs.writeFileSync(join(context, `${at || 'asked'}`), answer);
  const told = new Map();
  const watch = new PodWatch({ cluster: { context, namespace: 'n' }, hub: 'h' }, (name) =>
    told.set(name, watch.find(name)?.status.message),
  );
  try {
    const last = await until(() => fs.readFileSync(join(context, 'asked'), 'utf8').split('\n')[3], 'the next watch');
    expect(last).toContain(`&resourceVersion=${version}&`);
    expect(watch.outage).toBeNull();
    for (const name of NAMES) {
      const message = pods.get(name)?.status.message;
      expect([watch.find(name)?.status.message, told.get(name)]).toEqual([message, message]);
      if (pods.has(name)) expect(watch.takeDeparted(name)).toBeNull();
    }
  } finally {
    watch.close();
  }
}

const [made, gone] = ['MODIFIED', 'DELETED'].map((type) => [type, 'a', '\u2028']);
const ONCE_WRONG = [
  { first: [], seen: [made], ending: 'timeout', later: [] },
  { first: [made], seen: [], ending: 'expired', later: [gone] },
  { first: [made], seen: [gone], ending: 'cut', later: [made] },
];

test(
  'however a watch ends, the hub comes to know the pods as they are, and is told of each change',
  async () => {
    const bin = tempDir();
    fs.writeFileSync(join(bin, 'kubectl'), KUBECTL, { mode: 0o755 });
    vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
    onTestFinished(() => vi.unstubAllEnvs());
    // Several at once, since each pauses between its watches.
    await holds([listOf(story, 8, 1)], (stories) => Promise.all(stories.map(follow)), {
      runs: 2,
      examples: [[ONCE_WRONG]],
    });
  },
  TIMEOUT_MS,
);
