import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { COMMANDS } from '../../src/cli/commands.ts';
import { ROOT, run } from '../support/binary.ts';

const sections = readFileSync(`${ROOT}docs/reference/cli.md`, 'utf8').split(/^## /m);
const titled = (title) => sections.find((section) => section.split('\n', 1)[0].split(', ').includes(title));
const flagsIn = (text) => text.match(/(?<![\w-])--?[a-z][\w-]*/gi) ?? [];

test.each(Object.keys(COMMANDS))('docs/reference/cli.md has a table of exactly the flags of %s', async (name) => {
  const { code, stdout } = await run([name, '--help']);
  expect(code).toBe(0);
  const offered = flagsIn(stdout.match(/^ {2}( {4})?-\S+( -\S+)?/gm)?.join(' ') ?? '');
  expect(offered).toContain('--help');

  const section = titled(name);
  expect(section, `a "## ${name}" section`).toBeDefined();
  const shared = section.includes('(#which-hub)') ? titled('Which hub') : '';
  const firstCells = `${section}\n${shared}`.match(/^\| `-[^|]*/gm) ?? [];
  expect(new Set([...flagsIn(firstCells.join(' ')), '-h', '--help'])).toEqual(new Set(offered));
});

test.each(Object.keys(COMMANDS).filter((name) => name !== 'worker'))('the help of %s has an example', async (name) => {
  expect((await run([name, '--help'])).stdout).toMatch(/^Examples?:\n .*simplex-hub/m);
});
