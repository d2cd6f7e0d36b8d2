import { expect, test } from 'vitest';
import { newHolder } from '../access/support.ts';
import { repository, task } from '../checkouts/support.ts';
import { expectAccessible, PHONE } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { button, HUB_AWAY, send, usePanel } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { openChanges } from './changes-support.ts';

const panel = usePanel();

/** A page with a new token, and the calls that the hub has refused it so far. */
async function openAs(scope, more = {}, options = {}) {
  const { token } = await newHolder(panel.hub, scope, more);
  const page = await panel.openPage(`${panel.hub.url}icon-192.png`, { allowErrors: [/404/], ...options });
  const refused = [];
  page.on('websocket', (socket) =>
    socket.on('framereceived', ({ payload }) => payload.includes('"FORBIDDEN"') && refused.push(payload)),
  );
  await page.goto(`${panel.hub.url}?token=${token}`);
  return { page, refused };
}

const CONTROLS = {
  approve: /^(Approve|Deny|Add reason)$/,
  send: /^(New task|Start|Attach|Stop|Cancel run|Withdraw|Edit|Reply)$/,
  admin:
    /^(New session|Terminal|Archive|Confirm:|Model|Always allow|Switch to Auto|Undo|Land|Push|Fork|Edit and|Revoke|New rule|New webhook|Pair|Prune|Snapshot|Configurations)/,
};

test('each scope is offered its own controls and no others, and no page asks for what it may not have', async () => {
  const { hub } = panel;
  const work = await task(hub, 'work', repository());
  await work.run('echo two > a.txt');
  await hub.api.session.setConfirmMode.mutate({ id: 'work', mode: 'ask' });
  await hub.api.approval.addRule.mutate({ effect: 'deny', tool: 'run_command', commandPrefix: 'rm' });
  await work.begin('make check');
  await hub.approval('work');
  await work.send('and then this');

  for (const scope of ['read', 'approve', 'send', 'admin']) {
    const { page, refused } = await openAs(scope);
    const offered = new Set();
    async function look(shown) {
      await page.getByText(shown).first().waitFor();
      const controls = page.locator(':is(button, .nav-link):not([aria-disabled]):visible');
      const names = await controls.evaluateAll((all) => all.map((each) => each.ariaLabel ?? each.textContent.trim()));
      for (const name of names) offered.add(name);
    }
    async function visit(hash, shown) {
      await page.evaluate((next) => location.assign(next), hash);
      await look(shown);
    }
    await look('Expires in');
    await visit('#/s/work', 'and then this');
    if (scope === 'read') await expectAccessible(page);
    await openChanges(page);
    await look('1 file');
    await button(page, 'Inspector').click();
    await look('Tokens in');
    await visit('#/rules', 'Deny rules come first');
    await visit('#/notifications', 'This device');
    await visit('#/access', scope === 'admin' ? 'always an admin’s' : 'This page is for an admin');

    const kinds = Object.keys(CONTROLS).filter((kind) => [...offered].some((name) => CONTROLS[kind].test(name)));
    const expected = Object.keys(CONTROLS).filter((kind) => scope === 'admin' || kind === scope);
    expect({ kinds, refused }, `${scope}: ${[...offered].join(', ')}`).toEqual({ kinds: expected, refused: [] });
    await page.close();
  }
});

test('a phone with send starts a task in its repository, and the transcript says who did', async () => {
  const repo = repository();
  const { page, refused } = await openAs('send', { name: 'Pixel', repositories: [repo.path] }, { viewport: PHONE });
  await page.getByLabel('What should be done?').fill('Say hello');
  await page.getByText(`${repo.path} · mock-flash`).click();
  await page.getByLabel('Model').fill('mock-text');
  await expectAccessible(page);
  await button(page, 'Start').click();
  await page.getByRole('log').getByText('From Pixel').waitFor();
  await send(page, 'And again');
  await page.getByRole('log').getByText('And again').first().waitFor();
  const session = await panel.hub.session('say-hello');
  expect(session).toMatchObject({ confirmMode: 'ask', checkout: { base: 'main' }, spec: { model: 'mock-text' } });
  expect(refused).toEqual([]);
});

test('with no key and no agent, a token with send is told so, and is not given a server that nobody set up', async () => {
  const env = {
    PATH: '/usr/bin:/bin',
    HOME: tempDir(),
    DEEPSEEK_API_KEY: '',
    OPENAI_API_KEY: '',
    ANTHROPIC_API_KEY: '',
  };
  await using hub = await startHub({ mock: false, env });
  const { token } = await newHolder(hub, 'send');
  const page = await panel.openPage(`${hub.url}?token=${token}`, { allowErrors: HUB_AWAY });
  await page.getByLabel('What should be done?').fill('Say hello');
  await page.getByText('A fresh folder · No agent').waitFor();
  await page.getByRole('region', { name: 'New task' }).getByText('Ask an admin').last().waitFor();
  expect(await button(page, 'Start').isDisabled()).toBe(true);
});
