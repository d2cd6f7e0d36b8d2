/** The guide's page on other agents, with the four real ones and a scripted model. */
import { expect, test } from 'vitest';
import { followPage } from '../docs/pages.ts';
import { needs } from '../support/needs.ts';
import { AGENTS, KEY } from './support/agents.ts';
import { startRig, writeFiles } from './support/rig.ts';

needs('agents', 'offline', 'bubblewrap', 'git');

const agents = Object.values(AGENTS);
const ofAll = (part) => (url) => Object.assign({}, ...agents.map((agent) => agent[part](url)));
const keys = Object.fromEntries(agents.map(({ keyName }) => [keyName, KEY]));

test('the guide gives tasks to each of the four agents', { timeout: 300_000 }, async () => {
  const everyAgent = { home: ofAll('home'), env: (url) => ({ ...ofAll('env')(url), ...keys }) };
  await using rig = await startRig(everyAgent, { key: '' });
  writeFiles(rig.home, { '.simplex/hub/hub.config.jsonc': { dataDir: rig.hub.dataDir } });
  const page = followPage('guide/other-agents.md', { cwd: rig.workspace, env: rig.env });

  page.skip('npm install -g', 'scripts/test installs these packages, at the versions in versions.json.');
  expect((await page.run('--acp claude')).stdout).toBe('All done.\n');
  expect(rig.heard()).toContain('Explain this repository');

  rig.model.script.push(AGENTS.Codex.shell('echo Beech > hedge.txt'));
  await page.run('land hedge');
  expect(rig.text('hedge.txt')).toBe('Beech\n');
  expect(rig.git('log', '-1', '--format=%s')).toBe('Describe the hedge\n');

  expect((await page.run('simplex-hub try')).stdout).toMatch(/^1 +gemini.* completed .*\n2 +opencode.* completed /im);
  page.finish();
});
