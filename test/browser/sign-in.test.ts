import { expect, test } from 'vitest';
import { button, usePanel } from '../support/panel.ts';

const panel = usePanel();

test('a one-time code signs one browser in for good, and tells the next what to do', async () => {
  const { hub } = panel;
  await hub.api.session.create.mutate({ id: 'garden' });
  const address = `${hub.url}?code=${(await hub.api.hub.signInCode.mutate()).code}`;
  const page = await panel.openPage(address);
  const row = page.getByRole('list', { name: 'Sessions' }).getByText('garden');
  await row.waitFor();
  expect(page.url()).not.toContain('code=');
  await page.reload();
  await row.waitFor();

  const late = await panel.openPage(address, { allowErrors: [/401/] });
  await late.getByRole('alert').getByText('That sign-in link has been used, or has expired.').waitFor();
  await late.getByLabel('Token').fill(hub.token);
  await button(late, 'Sign in').click();
  await late.getByRole('list', { name: 'Sessions' }).waitFor();
});
