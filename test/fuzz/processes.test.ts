/** What the system says of a process, whose name and arguments are its own to choose. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { findProcess, hasDescendants, matchesInListing } from '../../src/system/find-process.ts';
import { processStartTime } from '../../src/system/process-identity.ts';
import { scanProcesses } from '../../src/worker/processes/process-scan.ts';
import { sandboxLife } from '../../src/worker/sandbox/init.ts';
import { fuzz, listOf, pick, textOf } from './support.ts';

/** Takes its first argument for its name after one line of input, and has a child until the input ends. */
const RENAMES = 'echo; read a; printf %s "$1" > /proc/$$/comm; (echo; read b); :';

if (process.platform === 'linux') {
  fuzz(
    'a process is known, with its child, under any name that it takes',
    [textOf([')', ') Z ', ') R 1 ', '(', '(bwrap)'], 5)],
    async (name) => {
      const word = crypto.randomUUID();
      const child = spawn('/bin/sh', ['-c', RENAMES, word, name], { detached: true });
      const closed = once(child, 'close');
      const { pid } = child;
      let family;
      try {
        await once(child.stdout, 'data');
        const startTime = processStartTime(pid);
        expect(startTime).toMatch(/^[1-9]\d*$/);
        expect(hasDescendants(pid)).toBe(false);

        child.stdin.write('\n');
        await once(child.stdout, 'data');
        expect(processStartTime(pid)).toBe(startTime);
        expect(hasDescendants(pid)).toBe(true);
        family = scanProcesses({ leaders: [pid], mark: word });
        expect(family).toHaveLength(2);
        expect(family).toContainEqual(expect.objectContaining({ pid, identity: `${pid}@${startTime}` }));
        const found = findProcess({ variable: word, words: [word, name] });
        expect(family.map((each) => each.pid)).toContain(found.pid);
        expect(sandboxLife({ pid, startTime })).not.toBe('over');
      } finally {
        child.stdin.end();
        await closed;
      }
      expect(scanProcesses({ leaders: [], mark: word, known: family })).toEqual([]);
    },
    { runs: 10, examples: [['a) Z 1 1 1']] },
  );
}

const word = pick('worker', '--session', '7', '77', 'a7', 'MARK=1', 'MARK=11', 'é', '\\012');
const processes = fc.uniqueArray(fc.tuple(pick(1, 7, 77, 777, 99_999), listOf(word, 5, 1)), {
  selector: ([pid]) => pid,
});
fuzz(
  'in the listing of ps, only whole words of a command match',
  [processes, listOf(word, 2, 1)],
  (rows, words) => {
    const listing = rows.map(([pid, command]) => `${String(pid).padStart(5)} ${command.join(' ')}\n`).join('');
    const meant = rows.filter(([, own]) => own.includes('MARK=1') || words.every((each) => own.includes(each)));
    expect(matchesInListing(listing, { variable: 'MARK=1', words })).toEqual(meant.map(([pid]) => pid));
  },
  { examples: [[[[7, ['worker']]], ['7']]] },
);
