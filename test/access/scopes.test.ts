/** Every scope against every procedure, REST route and socket. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { SCOPES } from '../../protocol/scopes.ts';
import { settingsFileSchema } from '../../protocol/settings.ts';
import { PROCEDURE_SCOPES } from '../../router/access/procedure-scopes.ts';
import { appRouter } from '../../router/app.ts';
import { REST_SCOPES, restRoutes } from '../../router/rest/routes.ts';
import { REQUEST_ROUTES, SOCKET_ROUTES } from '../../src/hub/routes/route-table.ts';
import { statusOf, upgradeStatus } from '../support/http.ts';
import { startHub, until } from '../support/hub.ts';
import { dial } from '../support/scripted-worker.ts';
import { newHolder } from './support.ts';

/** Written out apart from the product's own rule. */
const INCLUDES = {
  read: ['read'],
  approve: ['read', 'approve'],
  send: ['read', 'send'],
  'approve+send': ['read', 'approve', 'send'],
  admin: SCOPES,
};
const procedures = Object.entries(appRouter._def.procedures).map(([path, { _def }]) => ({ path, type: _def.type }));

let hub;
const holders = {};
beforeAll(async () => {
  hub = await startHub();
  for (const name of Object.keys(INCLUDES)) holders[name] = await newHolder(hub, name.split('+'));
});
afterAll(() => hub[Symbol.asyncDispose]());

test('every procedure and REST route declares its scope', () => {
  expect(Object.keys(PROCEDURE_SCOPES).sort()).toEqual(procedures.map(({ path }) => path).sort());
  const routes = restRoutes(settingsFileSchema.parse({}).limits).routes;
  const names = new Set(routes.map(({ method, path }) => `${method} /api${path}`));
  expect(Object.keys(REST_SCOPES).sort()).toEqual([...names].sort());
});

test('these are all the changes that a token can make without being an admin', () => {
  const changes = procedures.filter(({ path, type }) => type === 'mutation' && PROCEDURE_SCOPES[path] !== 'admin');
  const byScope = Object.groupBy(changes.map(({ path }) => path).sort(), (path) => PROCEDURE_SCOPES[path]);
  expect(byScope).toEqual({
    read: ['presence.unattended', 'push.subscribe', 'push.test', 'push.unsubscribe'],
    approve: ['approval.decide'],
    send: [
      'changes.comment',
      ...['session.cancel', 'session.compact', 'session.continue', 'session.create'],
      ...['session.editQueued', 'session.send', 'session.withdraw'],
      ...['task.start', 'tries.start'],
    ],
  });
});

// No input is an object, so a call that is let in stops at the check of its input, or has none and changes nothing.
const NO_OBJECT = 7;

test.each(Object.keys(INCLUDES))('%s reaches just its procedures, over a socket and over HTTP', async (name) => {
  const { token, headers } = holders[name];
  const link = await dial(`${hub.url.replace('http', 'ws')}trpc?token=${token}`);
  for (const [id, { path, type }] of procedures.entries()) {
    link.socket.send(JSON.stringify({ id, method: type, params: { path, input: NO_OBJECT } }));
  }
  const refused = { socket: [], http: [] };
  for (const [id, { path, type }] of procedures.entries()) {
    const reply = await until(() => link.received.find((each) => each.id === id), path);
    if (['FORBIDDEN', 'UNAUTHORIZED'].includes(reply.error?.data.code)) refused.socket.push(path);
    if (await isRefusedOverHttp(path, type, headers)) refused.http.push(path);
  }
  link.socket.close();
  const beyond = procedures.map(({ path }) => path).filter((path) => !INCLUDES[name].includes(PROCEDURE_SCOPES[path]));
  expect(refused).toEqual({ socket: beyond, http: beyond });
});

async function isRefusedOverHttp(path, type, headers) {
  const url = `${hub.url}trpc/${path}`;
  if (type !== 'subscription') {
    const json = { ...headers, 'content-type': 'application/json' };
    return (await fetch(url, { method: 'POST', headers: json, body: String(NO_OBJECT) })).status === 403;
  }
  // An event stream starts with `connected`. A refusal follows at once, and a subscription may stay silent.
  const response = await fetch(`${url}?input=${NO_OBJECT}`, { headers });
  let text = '';
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.split('\n\n').filter((event) => event.trim()).length > 1) break;
  }
  return text.includes('FORBIDDEN');
}

test.each([...Object.keys(INCLUDES), 'no token'])('%s reaches just its REST routes', async (name) => {
  const statuses = {};
  for (const route of Object.keys(REST_SCOPES)) {
    const [method, pattern] = route.split(' ');
    const path = pattern.slice(1).replace(':kind', 'worker').replace(':id', 'absent');
    const response = await fetch(hub.url + path, { method, headers: holders[name]?.headers });
    const { error } = await response.json();
    if (response.status === 401 || response.status === 403) statuses[route] = `${response.status} ${error}`;
  }
  const beyond = Object.keys(REST_SCOPES).filter((route) => !INCLUDES[name]?.includes(REST_SCOPES[route]));
  const refusal = holders[name] ? '403 forbidden' : '401 unauthorized';
  expect(statuses).toEqual(Object.fromEntries(beyond.map((route) => [route, refusal])));
});

test.each([...Object.keys(INCLUDES), 'no token'])('%s reaches just its other paths and sockets', async (name) => {
  const { token = '', headers = {} } = holders[name] ?? {};
  const id = name.replace(/\W/g, '-');
  await hub.api.session.create.mutate({ id });
  const toolsUrl = new URL((await hub.api.session.endpoints.query({ id })).tools.replace('ws', 'http')).origin;
  const signedIn = (status) => (token ? status : 401);
  const requests = {
    alive: ['livez', 200],
    health: ['healthz', 200],
    trpc: ['trpc/hub.info', signedIn(200)],
    rest: ['api/sessions', signedIn(200)],
    metrics: ['metrics', signedIn(200)],
    'sign-in': ['sign-in', 405],
  };
  const sockets = {
    trpc: ['trpc', signedIn(101)],
    terminal: ['terminal/absent', signedIn(name === 'admin' ? 404 : 403)],
    worker: [`agent/${id}/events?token=${token}`, 401],
  };
  expect([Object.keys(requests), Object.keys(sockets)]).toEqual(
    [REQUEST_ROUTES, SOCKET_ROUTES].map((routes) => routes.map((route) => route.name)),
  );
  for (const [path, status] of Object.values(requests))
    expect(await statusOf(hub.url + path, headers), path).toBe(status);
  for (const [path, status] of Object.values(sockets))
    expect(await upgradeStatus(hub.url + path, headers), path).toBe(status);
  expect(await upgradeStatus(`${toolsUrl}/agent/${id}/tools/plan/read?token=${token}`, headers)).toBe(401);
});
