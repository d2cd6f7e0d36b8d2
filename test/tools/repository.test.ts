import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { splitFrontMatter } from '../../src/worker/prompts/front-matter.ts';
import { expandMessage } from '../../src/worker/prompts/recipes.ts';
import { commitAll } from '../sandbox/support/confined.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { writeFiles } from '../worker/support/bench.ts';
import { call } from '../worker/support/provider.ts';
import { startAgent } from './support/agent.ts';

const FILES = {
  'AGENTS.md': '\uFEFFUse tabs.\r\n',
  'CLAUDE.md': 'Never read.',
  'apps/CLAUDE.md': Buffer.from('\uFEFFSay héllo.\n@../docs/style.md\n@../../outside.md\n', 'utf16le'),
  'docs/style.md': 'Short lines.\n@../apps/CLAUDE.md',
  'apps/web/AGENTS.md': ' \n',
  'apps/web/.claude/CLAUDE.md': 'Test in a browser.',
  '.claude/skills/pdf/SKILL.md':
    '\uFEFF---\r\nname: pdf\r\ndescription: >\r\n  Fills in\r\n  forms.\r\n---\r\nRun fill.py.\r\n',
  '.agents/skills/ship/SKILL.md': '---\rdescription: Ships it\rdisable-model-invocation: true\r---\rShip $ARGUMENTS.',
  '.claude/commands/git/fix.md': '---\ndescription: Fix: one issue\nargument-hint: [number] [why]\n---\nFix issue $1.',
  '.claude/commands/review.md': 'The root review.',
  'apps/web/.claude/commands/review.md': '# Review the page',
};

test.each([false, true])(
  'instructions, skills and commands come from the root down (checkout: %s)',
  async (checkout) => {
    needs('git');
    const around = tempDir();
    const root = join(around, 'repo');
    writeFiles(around, { 'AGENTS.md': 'Above the root.', 'outside.md': 'Above the root.' });
    writeFiles(root, FILES);
    symlinkSync(join(around, 'outside.md'), join(root, '.claude/commands/leak.md'));
    commitAll(root);
    const agent = await startAgent({ spec: { workspace: join(root, 'apps/web'), checkout } });
    expect(await agent.use(call('use_skill', { name: 'pdf' }))).toMatch(/Run fill\.py\.\n\n.*\.claude\/skills\/pdf/);
    const system = agent.provider.requests[0].body.messages[0].content;
    expect(system).toMatch(/Use tabs\.\n[\s\S]+Say héllo\.\nShort lines\.[\s\S]+Test in a browser\./);
    expect(system).toContain('- pdf: Fills in forms.');
    expect(system).not.toMatch(/Never read|Above the root|fill\.py|Ships it/);

    expect((await agent.hub.api.session.options.query({ id: 's' })).commands).toEqual([
      { name: 'git:fix', description: 'Fix: one issue', hint: '[number] [why]' },
      { name: 'pdf', description: 'Fills in forms.' },
      { name: 'review', description: 'Review the page' },
      { name: 'ship', description: 'Ships it' },
    ]);
    agent.script.push('a', 'b');
    expect(await agent.heard(await agent.send('/git:fix 12'))).toBe('Fix issue 12.');
    expect(await agent.heard(await agent.send('/leak'))).toBe('/leak');
  },
);

test.each([
  ['Do $ARGUMENTS now', '/c a $& "b"', 'Do a $& "b" now'],
  ['$2 then $1', '/c "a b" $2', '$2 then a b'],
  ['$1 then $0, $ARGUMENTS[1]', '/c a b', 'b then a, b'],
  ['Keep under $100 or $1.50', '/c cheaply\nplease', 'Keep under $100 or $1.50\n\nArguments: cheaply\nplease'],
  ['Fix $1', '/c 12 but keep the API', 'Fix 12\n\nArguments: 12 but keep the API'],
  ['Fix $ARGUMENTS[1]', '/c a b', 'Fix b\n\nArguments: a b'],
  ['Plain', ' /c ', 'Plain'],
  ['See !`git status`', '/c', expect.stringContaining('run it first')],
  ['Plain', '/c/d is a path', null],
  ['Plain', 'say /c', null],
])('the command %j makes %j into %j', (body, message, expanded) => {
  const recipe = { kind: 'command', name: 'c', body, path: '/c.md', isForPeople: true };
  expect(expandMessage(message, () => [recipe])).toEqual(expanded);
});

test.each([
  ['description: "Quoted: text"', 'Quoted: text'],
  ['description : one\n  two  ', 'one two'],
  ['other: [\ndescription: |\n  kept\n# note', 'kept'],
  ['description: *very* good', '*very* good'],
])('the head %j has the description %j', (head, description) => {
  const { field, body } = splitFrontMatter(`--- \n${head}\n---\nBody\n---\nMore`);
  expect([field('description'), body]).toEqual([description, 'Body\n---\nMore']);
});
