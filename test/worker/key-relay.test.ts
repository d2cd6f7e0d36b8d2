import { expect, test } from 'vitest';
import { KeyRelay } from '../../src/worker/acp/key-relay.ts';

const KEY = 'sk-made-up-0123456789';

test('a key goes only to its own address, in its own header, for whoever has the stand-in', async () => {
  const heard = [];
  using provider = Bun.serve({
    hostname: '127.0.0.1',
    port: 0,
    async fetch(request) {
      heard.push({ url: request.url, headers: request.headers.toJSON(), body: await request.text() });
      return request.url.includes('moved') ? Response.redirect('/elsewhere', 307) : new Response('é');
    },
  });
  let refusal = null;
  using relay = new KeyRelay(async () => refusal && Promise.reject(new Error(refusal)));
  const { address, keys } = relay.standIn({ address: `${provider.url}v1/?version=2`, keys: { NAME: KEY } });
  const headers = { authorization: `Bearer ${keys.NAME}`, 'x-quoted': keys.NAME };
  const post = (path, given = headers) =>
    fetch(address + path, { method: 'POST', headers: given, body: 'ü', redirect: 'manual' });

  expect(await (await post('/messages?beta=true')).text()).toBe('é');
  const sent = { authorization: `Bearer ${KEY}`, 'x-quoted': keys.NAME };
  expect(heard).toMatchObject([{ url: `${provider.url}v1/messages?version=2&beta=true`, headers: sent, body: 'ü' }]);
  expect([(await post('/moved')).status, (await post('/messages', { 'x-api-key': 'guess' })).status]).toEqual([
    307, 404,
  ]);
  refusal = 'it was denied';
  expect(await (await post('/messages')).text()).toContain('it was denied');
  refusal = null;
  relay.reset();
  expect([(await post('/messages')).status, heard.length]).toEqual([404, 2]);
});
