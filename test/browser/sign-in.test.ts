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

test('a phone that opened its pairing link twice is told of its revocation, not of the link', async () => {
  const { hub } = panel;
  const { id, code } = await hub.api.token.pair.mutate({
    name: 'Phone',
    scope: 'approve',
    seenAt: 'https://hub.example',
  });
  const address = `${hub.url}?code=${code}`;
  const page = await panel.openPage(address, { allowErrors: [/401/] });
  await button(page, 'Settings').waitFor();
  await page.goto(address);
  await button(page, 'Settings').waitFor();
  await hub.api.token.revoke.mutate({ id });
  await page.getByRole('alert').getByText('It may have been revoked').waitFor();
  await page.goto(address);
  await page.getByRole('alert').getByText('simplex-hub url --qr').waitFor();
});

test.each(['token', 'code'])('a reload before the hub has answered does not lose the %s', async (kind) => {
  const { hub } = panel;
  const secret = kind === 'token' ? hub.token : (await hub.api.hub.signInCode.mutate()).code;
  const page = await panel.openPage(`${hub.url}healthz`, { allowErrors: [/404/] });
  let isHeld = true;
  const dialled = Promise.withResolvers();
  await page.routeWebSocket(/trpc/, (socket) => (isHeld ? dialled.resolve() : socket.connectToServer()));
  await page.goto(`${hub.url}?${kind}=${secret}`);
  await dialled.promise;
  isHeld = false;
  await page.reload();
  await button(page, 'Settings').waitFor();
  expect(page.url()).not.toContain(secret);
});
