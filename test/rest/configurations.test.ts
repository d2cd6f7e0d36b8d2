import { createHash } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHub } from '../support/hub.ts';
import { refusal, rest } from './support.ts';

const TEXT = '// mine\n{"launcher": {"kind": "builtin"}}\n';
let hub;
const api = (method, path, body = undefined) => rest(hub, method, `configurations${path}`, body);

beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

test('a file is created, read, renamed and deleted by its revision', async () => {
  const revision = createHash('sha256').update(TEXT).digest('hex');
  const file = { kind: 'launch', id: 'mine', text: TEXT, revision };
  expect(await api('PUT', '/launch/mine', { text: TEXT })).toEqual(refusal(400, 'bad_request'));
  expect(await api('PUT', '/launch/mine', { text: TEXT, revision: null })).toEqual({ status: 200, body: file });
  expect(await api('PUT', '/launch/mine', { text: TEXT, revision: null })).toEqual(refusal(409, 'bad_request'));
  expect((await api('GET', '/launch/mine')).body).toEqual(file);
  expect((await api('GET', '')).body).toEqual({ launch: ['docker', 'local', 'mine'], worker: ['default'] });

  expect(await api('POST', '/launch/mine/rename', { id: 'local', revision })).toEqual(refusal(409, 'bad_request'));
  expect((await api('POST', '/launch/mine/rename', { id: 'ours', revision })).body).toEqual({ ...file, id: 'ours' });
  expect(await api('GET', '/launch/mine')).toEqual(refusal(404, 'bad_request'));
  expect(await api('DELETE', '/launch/ours', { revision: '0' })).toEqual(refusal(409, 'bad_request'));
  expect((await api('DELETE', '/launch/ours', { revision })).body).toEqual({ removed: 'ours' });
});

test('every template is valid', async () => {
  for (const path of ['launch', 'launch?source=docker', 'launch?source=deployment', 'worker?source=deployment']) {
    const [kind, query = ''] = path.split('?');
    const { body } = await api('GET', `/${kind}/template?${query}`);
    expect(await api('POST', `/${kind}/validate`, body)).toEqual({ status: 200, body: { valid: true } });
  }
});

test('an invalid text is refused with its line and column', async () => {
  const { status, body } = await api('POST', '/launch/validate', { text: '{\n  "launcher": {"kind": "bultin"}\n}' });
  expect(status).toBe(400);
  expect(body.message).toMatch(/^line 2, column 16: .*did you mean "builtin"/);
});

test('a preview shows the endpoints that a launch file gives', async () => {
  const launch = JSON.stringify({ launcher: { kind: 'builtin' }, endpoints: { tools: 'wss://hub.test/t' } });
  expect((await api('POST', '/preview', { launch })).body.endpoints).toEqual({
    events: `${hub.url.replace('http', 'ws')}agent/SESSION_ID/events?token=SESSION_TOKEN`,
    confirm: `${hub.url.replace('http', 'ws')}agent/SESSION_ID/confirm?token=SESSION_TOKEN`,
    tools: 'wss://hub.test/t/agent/SESSION_ID/tools?token=SESSION_TOKEN',
  });
});

test.each([
  ['GET', '/other/local', undefined, 400],
  ['GET', '/launch/..%2Fworker', undefined, 400],
  ['GET', '/worker/template?source=docker', undefined, 400],
  ['PUT', '/worker/big', { text: '#'.repeat(1024 * 1024), revision: null }, 413],
  ['DELETE', '/launch/local', { revision: '0'.repeat(1024) }, 413],
])('%s %s is a bad request', async (method, path, body, status) => {
  expect(await api(method, path, body)).toEqual(refusal(status, 'bad_request'));
});
