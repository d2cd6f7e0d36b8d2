import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { COMMANDS } from '../../src/cli/commands.ts';
import { ROOT, run } from '../support/binary.ts';

const page = readFileSync(`${ROOT}docs/reference/cli.md`, 'utf8');
const flagsIn = (text) => text.match(/(?<![\w-])--?[a-z][\w-]*/gi) ?? [];

/** The flags in a command's row, and for one that talks to a hub those that the paragraph above the table names. */
function listedFlags(name) {
  for (const section of page.split(/^## /m).filter((each) => each.startsWith('Commands '))) {
    const rows = section.match(/^\| `.*/gm).map((row) => row.split('|'));
    const row = rows.find((cells) => cells[1].includes(`\`${name}\``));
    if (!row) continue;
    const shared = flagsIn(section.slice(0, section.indexOf('|')));
    return [...flagsIn(row[3]), ...shared.filter((flag) => name !== 'url' || flag !== '--url'), '-h', '--help'];
  }
}

test.each(Object.keys(COMMANDS))('the command line page lists exactly the flags of %s', async (name) => {
  const { code, stdout } = await run([name, '--help']);
  expect(code).toBe(0);
  const offered = flagsIn(stdout.match(/^ {2}( {4})?-\S+( -\S+)?/gm)?.join(' ') ?? '');
  expect(offered).toContain('--help');
  expect(new Set(listedFlags(name))).toEqual(new Set(offered));
});

test.each(Object.keys(COMMANDS).filter((name) => name !== 'worker'))('the help of %s has an example', async (name) => {
  expect((await run([name, '--help'])).stdout).toMatch(/^Examples?:\n .*simplex-hub/m);
});
