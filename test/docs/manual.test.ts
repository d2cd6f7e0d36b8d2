import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { EVENT_NAMES } from '../../protocol/events.ts';
import { EXTENSIONS } from '../../protocol/extensions.ts';
import { sessionSpecSchema } from '../../protocol/session.ts';
import { settingsFileSchema } from '../../protocol/settings.ts';
import { appRouter } from '../../router/app.ts';
import { ROOT } from '../support/binary.ts';
import { blocksOf } from './pages.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const PAGES = readdirSync(join(ROOT, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'));

/** The code spans in the first cell of each table row. */
const listedIn = (page) =>
  read(`docs/${page}`)
    .match(/^\| [^|]+/gm)
    .flatMap((cell) => [...cell.matchAll(/`([^`]+)`/g)].map((match) => match[1]));

function keysOf(schema, prefix = '') {
  return Object.entries(schema.shape).flatMap(([name, field]) => {
    const inner = field.unwrap?.() ?? field;
    return inner.shape ? keysOf(inner, `${prefix}${name}.`) : [prefix + name];
  });
}

test('the configuration page lists exactly the settings and the fields of a spec', () => {
  expect(listedIn('reference/configuration.md').sort()).toEqual(
    [...keysOf(settingsFileSchema), ...Object.keys(sessionSpecSchema.shape)].sort(),
  );
});

test('the API page lists exactly the procedures', () => {
  const listed = listedIn('reference/api.md').filter((name) => name.includes('.'));
  expect(listed.sort()).toEqual(Object.keys(appRouter._def.procedures).sort());
});

test('the API page lists every kind of entry', () => {
  const kinds = [...read('protocol/entries.ts').matchAll(/\bkind: '([\w-]+)'/g)].map((match) => match[1]);
  expect(kinds).toContain('approval');
  expect(listedIn('reference/api.md')).toEqual(expect.arrayContaining(kinds));
});

test('the protocol page lists every event and extension', () => {
  expect(listedIn('internals/protocol.md')).toEqual(expect.arrayContaining([...EVENT_NAMES, ...EXTENSIONS]));
});

/** Pages whose shell blocks no test gives to `followPage`, which fails for a block that is neither run nor excused. */
const NOT_FOLLOWED = {
  'internals/performance.md': 'Its commands are benchmarks, which take minutes and need an idle machine.',
};

test('a test follows every page that has a shell block', () => {
  const sources = [...new Bun.Glob('test/**/*.ts').scanSync(ROOT)].map(read).join('\n');
  const isFollowed = (page) => sources.includes(`followPage('${page}'`) || page in NOT_FOLLOWED;
  expect(PAGES.filter((page) => blocksOf(page).length > 0 && !isFollowed(page))).toEqual(['reference/storage.md']);
  // Tests ask for that page's blocks by their headings.
  const sections = read('docs/reference/storage.md').split(/^## /m);
  const headings = sections.filter((each) => each.includes('```sh')).map((each) => each.split('\n')[0]);
  expect(headings).toHaveLength(blocksOf('reference/storage.md').length);
  for (const heading of headings) expect(sources).toContain(`followDocs('${heading}'`);
});

test('the index links to every page', () => {
  expect(PAGES.filter((page) => !read('docs/README.md').includes(`(${page})`))).toEqual(['README.md']);
});

test.each(['README.md', 'CHANGELOG.md', ...PAGES.map((page) => `docs/${page}`)])(
  'every link in %s leads somewhere',
  (page) => {
    const anchorsOf = (path) =>
      read(path)
        .match(/^#+ .+/gm)
        .map((heading) =>
          heading
            .replace(/^#+ /, '')
            .toLowerCase()
            .replace(/[^\w -]/g, '')
            .replaceAll(' ', '-'),
        );
    const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  },
);
