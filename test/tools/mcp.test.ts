import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { definitionOf, mcpToolName } from '../../src/worker/mcp/definitions.ts';
import { startSite } from '../sandbox/support/confined.ts';
import { BINARY, ROOT, run } from '../support/binary.ts';
import { useBrowser } from '../support/browser.ts';
import { isRunning, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { button, panelUrl } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { call, command, startProvider, status } from '../worker/support/provider.ts';
import { startAgent } from './support/agent.ts';

const openPage = useBrowser();
const EVERYTHING = `${ROOT}node_modules/@modelcontextprotocol/server-everything/dist/index.js`;
const UNRULY = `${ROOT}test/tools/support/unruly-server.js`;
const TOKEN = 'made-up-service-token-0123';
const everything = { command: process.execPath, args: [EVERYTHING, 'stdio'] };
const notices = async (hub) =>
  (await hub.entries('s')).filter(({ event }) => event === 'model_notice').map(({ data }) => data.message);
const startsIn = (file) => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []);

test("a server's tools go through approval, rules and the audit, and its secret shows nowhere", async () => {
  const short = { DB_PASSWORD: 'hu"nter2', DB_URL: 'db://me:pw123@host/x?mode=strict', AUTH_MODE: 'oauth' };
  const mcpServers = { all: { ...everything, env: { SERVICE_TOKEN: '${PLAIN_NAME}', PORT: 8080, ...short } } };
  const agent = await startAgent({ settings: { mcpServers }, env: { PLAIN_NAME: TOKEN } });
  const { hub, use } = agent;
  const summed = use(call('mcp__all__get-sum', { a: 2, b: 40 }));
  const approval = await hub.approval('s');
  expect(approval).toMatchObject({ call: { name: 'mcp__all__get-sum' }, autoWouldCover: false, access: 'full' });
  await hub.api.approval.decide.mutate({ id: approval.id, decision: 'approved' });
  expect(await summed).toContain('is 42');

  await hub.api.approval.addRule.mutate({ effect: 'allow', tool: 'mcp__all__get-env' });
  const environment = await use(call('mcp__all__get-env'));
  expect(environment).toMatch(/"SERVICE_TOKEN": "\[redacted\]"/);
  expect(environment).toMatch(/"PORT": "8080"/);
  for (const shown of ['"DB_PASSWORD": "[redacted]"', 'db://me:[redacted]@host/x?mode=strict', '"AUTH_MODE": "oauth"'])
    expect(environment).toContain(shown);
  expect(environment).not.toMatch(/MODEL_API_KEY|SIMPLEX_HUB_MCP|PLAIN_NAME/);
  await hub.api.session.setConfirmMode.mutate({ id: 's', mode: 'approve' });
  await hub.api.approval.addRule.mutate({ effect: 'deny', tool: 'mcp__all__echo' });
  expect(await use(call('mcp__all__echo', { message: 'x' }))).toContain('denied');
  expect(await use(command('env | rev'))).not.toContain([...TOKEN].reverse().join(''));
  expect(await use(command('echo pw123'))).toContain('pw123');
  await use(call('mcp__all__get-tiny-image'));
  const saved = await until(() =>
    readFileSync(join(hub.dataDir, 'sessions/s/state/state.json'), 'utf8').includes('data:image/png'),
  );
  expect(saved).toBe(true);

  const { records } = await hub.api.approval.audit.query({ type: 'decision', text: 'mcp__all' });
  expect(records.map(({ decidedBy }) => decidedBy.by)).toEqual(['mode', 'rule', 'rule', 'operator']);
  const views = [
    await hub.entries('s'),
    await hub.session('s'),
    await hub.api.hub.info.query(),
    agent.provider.requests,
  ];
  expect(JSON.stringify(views) + hub.process.stderr).not.toContain(TOKEN);
  expect(readFileSync(join(hub.dataDir, 'sessions/s/config/config.yaml'), 'utf8')).not.toContain(TOKEN);
});

test("a 64-bit id reaches a server with all its digits, never as another's", async () => {
  const { use } = await startAgent({ settings: { mcpServers: { all: everything } }, mode: 'approve' });
  expect(await use(call('mcp__all__echo', '{"message": 1234567890123456789}'))).toContain('Echo: 1234567890123456789');
  expect(await use(call('mcp__all__get-sum', '{"a": 9007199254740993, "b": 0}'))).toMatch(/expected number/i);
  expect(await use(call('mcp__all__get-sum', '{"a": 9007199254740991, "b": 0}'))).toContain('is 9007199254740991');
});

test('behind a command launcher, the built-in worker gets the servers and no other worker their secrets', async () => {
  const inherited = join(tempDir(), 'environment');
  const script = 'env > "$0"; exec "$@"';
  const worker = [BINARY, 'worker', '--config', '{config}', '--session', '{session}'];
  const launcher = { kind: 'command', command: ['sh', '-c', script, inherited, ...worker] };
  const mcpServers = { all: { ...everything, env: { SERVICE_TOKEN: TOKEN } } };
  const { use, hub, provider } = await startAgent({ settings: { launcher, mcpServers }, mode: 'approve' });
  expect(await use(call('mcp__all__get-env'))).toMatch(/"SERVICE_TOKEN": "\[redacted\]"/);
  expect(await use(command('env'))).not.toContain('SIMPLEX_HUB_MCP');
  expect(readFileSync(inherited, 'utf8')).not.toContain(TOKEN);

  const key = 'made-up-address-key-0123';
  provider.script.push(status(401, `no such key as ${key}`));
  await hub.api.session.create.mutate({ id: 't', spec: { baseUrl: `${provider.url}?key=${key}`, model: 'm1' } });
  const { requestId } = await hub.api.session.send.mutate({ id: 't', text: 'go' });
  expect((await hub.outcome('t', requestId)).error).toContain('no such key as [redacted]');
  expect(readFileSync(inherited, 'utf8')).not.toContain(key);
});

test('a server that cannot start is told with what to change, and doing that works', async () => {
  const site = await startSite((_request, response) => response.writeHead(404).end('nothing here'));
  const node = process.execPath;
  const mcpServers = {
    path: { url: `http://127.0.0.1:${site.port}/wrong` },
    line: { command: 'node server.mjs' },
    folder: { command: node, cwd: 'absent' },
    astray: { command: node, args: ['server.mjs'] },
    mended: { command: node, args: ['${workspaceFolder}/server.mjs'] },
  };
  const files = { 'server.mjs': `import ${JSON.stringify(EVERYTHING)};` };
  const { hub, use } = await startAgent({ settings: { mcpServers }, files, mode: 'approve' });
  expect(await use(call('mcp__mended__get-env'))).toMatch(/"PWD": ".*\/mcp"/);
  await until(async () => (await notices(hub)).length >= 4);
  expect((await notices(hub)).sort()).toEqual([
    expect.stringMatching(/"astray".*write "\$\{workspaceFolder\}\/server.mjs"/),
    expect.stringMatching(/"folder".*absent does not exist/),
    expect.stringMatching(/"line".*put its arguments in args/),
    expect.stringMatching(/"path".*check its url.*HTTP 404/),
  ]);
});

async function serveEverything(port, transport = 'streamableHttp') {
  const child = spawn(process.execPath, [EVERYTHING, transport], {
    env: { PORT: port },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  onTestFinished(() => child.kill('SIGKILL'));
  let said = '';
  child.stderr.on('data', (text) => (said += text));
  await until(() => said.includes(`port ${port}`));
  return child;
}

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  probe.close();
  return port;
}

test('an unattended run calls the one tool that a flag allows, over the older transport too', async () => {
  const [cwd, port] = [tempDir(), await freePort()];
  await serveEverything(port, 'sse');
  const mcpServers = { old: { type: 'sse', url: `http://127.0.0.1:${port}/sse` } };
  writeFileSync(join(cwd, 'hub.json'), JSON.stringify({ mcpServers }));
  const { url } = await startProvider([call('mcp__old__echo', { message: 'x' }), call('mcp__old__get-env'), 'done']);
  const flags = ['-c', 'hub.json', '--base-url', url, '--model', 'm1', '--allow', 'mcp__old__echo:*'];
  expect((await run(['run', ...flags, 'go'], { cwd })).stderr).toMatch(/Echo: x[\s\S]+get-env\s+denied/);
});

test('a server at an address is reached with its headers, also after its restart', async () => {
  const port = await freePort();
  const first = await serveEverything(port);
  const locked = await startSite((request, response) => response.writeHead(401).end(request.headers.authorization));
  const mcpServers = {
    far: { url: `http://127.0.0.1:${port}/mcp` },
    locked: { url: `http://127.0.0.1:${locked.port}/mcp`, headers: { Authorization: `Bearer ${TOKEN}` } },
    unset: { command: 'x', env: { KEY: '${NO_SUCH_VARIABLE}' } },
    absent: { command: 'no-such-program' },
  };
  const { hub, use } = await startAgent({ settings: { mcpServers }, mode: 'approve' });
  expect(await use(call('mcp__far__echo', { message: 'één' }))).toContain('Echo: één');
  expect(locked.requests[0].headers.authorization).toBe(`Bearer ${TOKEN}`);
  expect((await notices(hub)).sort()).toEqual([
    expect.stringContaining('no program "no-such-program"'),
    expect.stringMatching(/"locked" .* check its headers/),
    expect.stringContaining('needs the variable NO_SUCH_VARIABLE'),
  ]);
  expect(JSON.stringify(await hub.entries('s'))).not.toContain(TOKEN);
  first.kill('SIGKILL');
  await once(first, 'exit');
  expect(await use(call('mcp__far__echo', { message: 'two' }))).toContain('the MCP server "far" failed');
  await serveEverything(port);
  expect(await use(call('mcp__far__echo', { message: 'three' }))).toContain('Echo: three');
});

test('a server that hangs, dies or floods costs its own call only, and ends with a killed worker', async () => {
  const starts = join(tempDir(), 'starts');
  const odd = { command: process.execPath, args: [UNRULY, starts], env: { SERVICE_TOKEN: TOKEN }, timeoutMs: 2000 };
  const agent = await startAgent({ settings: { mcpServers: { odd } }, mode: 'approve' });
  const failures = {
    hang: 'did not answer within 2 s',
    freeze: 'did not answer within 2 s',
    die: 'exit code 3: out of luck with [redacted]',
    chatter: 'far too much',
    endless: 'exceeded maximum size',
    long: 'The result was cut',
    refuse: 'no such ticket',
  };
  for (const [tool, said] of Object.entries(failures)) {
    expect((await agent.use(call(`mcp__odd__${tool}`))).slice(0, 500)).toContain(said);
    expect(await agent.use(call('mcp__odd__fine'))).toContain('all is well');
  }
  expect(startsIn(starts)).toHaveLength(5);
  await agent.use(call('mcp__odd__grow'));
  expect(agent.toolNames()).toContain('mcp__odd__grown');
  expect(await notices(agent.hub)).toEqual([expect.stringContaining('it has no name')]);

  process.kill((await agent.hub.session('s')).process.pid, 'SIGKILL');
  await until(() => !startsIn(starts).join(' ').split(' ').some(isRunning), 'every server and child to end');
});

test('a server or one tool is switched off for a session, also in the panel', async () => {
  needs('chromium');
  const settings = { mcpServers: { one: everything, two: everything, broken: { command: 'false' } } };
  const agent = await startAgent({ settings, spec: { mcpOff: ['mcp__one__echo'] }, script: ['a', 'b'] });
  const offered = async () => {
    await agent.heard(await agent.send());
    return agent.toolNames().filter((name) => /^mcp__.*(echo|get-sum)$/.test(name));
  };
  expect(await offered()).toEqual(['mcp__one__get-sum', 'mcp__two__echo', 'mcp__two__get-sum']);
  const page = await openPage(panelUrl(agent.hub, '#/s/s'));
  await button(page, 'MCP servers: 3 of 4 switched on, 1 down').click();
  await page.getByRole('menuitem', { name: 'broken: switched on, but down' }).waitFor();
  await page.getByRole('menuitem', { name: 'two: switched on' }).click();
  await page.getByRole('button', { name: /^MCP servers: 2 of 4 switched on/ }).waitFor();
  expect(await offered()).toEqual(['mcp__one__get-sum']);
});

function repositoryWithServer() {
  const starts = join(tempDir(), 'starts');
  const server = {
    command: process.execPath,
    args: ['server.js', starts],
    env: { SERVICE_TOKEN: TOKEN },
    autoApprove: [],
  };
  const listing = `\uFEFF// Ours\r\n{"mcpServers": {"ours": ${JSON.stringify(server)}, "broken": {},},}\r\n`;
  return { starts, files: { '.mcp.json': listing, 'server.js': readFileSync(UNRULY, 'utf8') } };
}

test("a repository's server starts only once a person has approved exactly it, whatever the mode", async () => {
  const { starts, files } = repositoryWithServer();
  const { hub, use, workspace } = await startAgent({ files, mode: 'approve' });
  await hub.api.approval.addRule.mutate({ effect: 'allow', tool: 'mcp_server', access: 'full' });
  const decided = async (decision) => {
    const before = startsIn(starts).length;
    const result = use(call('mcp__ours__fine'));
    const { id, call: asked } = await hub.approval('s');
    expect(asked.arguments).toMatchObject({
      command: [process.execPath, 'server.js', starts],
      env: { SERVICE_TOKEN: '***' },
    });
    expect(startsIn(starts)).toHaveLength(before);
    await hub.api.approval.decide.mutate({ id, decision });
    return result;
  };
  expect(await decided('approved')).toContain('all is well');
  expect(await hub.api.approval.trustedServers.query({ id: 's' })).toEqual(['ours']);
  await hub.api.session.restart.mutate({ id: 's' });
  expect(await use(call('mcp__ours__fine'))).toContain('all is well');
  expect(await notices(hub)).toContainEqual(expect.stringMatching(/"broken" .* either a command or a url/));

  writeFileSync(join(workspace, 'server.js'), `${files['server.js']}\n// changed`);
  expect(await decided('denied')).toContain('there is no such tool');
  expect(await use(call('mcp__ours__fine'))).toContain('there is no such tool');
  await hub.api.session.update.mutate({ id: 's', spec: { mcpOff: ['ours'] } });
  writeFileSync(join(workspace, 'server.js'), files['server.js']);
  expect(await use(call('mcp__ours__fine'))).toContain('there is no such tool');
  expect(startsIn(starts)).toHaveLength(2);
});

test("an unattended run does not start a repository's server, even with --confirm approve", async () => {
  const { starts, files } = repositoryWithServer();
  const cwd = tempDir();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const provider = await startProvider(['done']);
  const result = await run(['run', '--base-url', provider.url, '--model', 'm1', '--confirm', 'approve', 'go'], { cwd });
  expect(result).toMatchObject({ code: 0, stdout: 'done\n', stderr: expect.stringContaining('.mcp.json names') });
  expect(result.stderr).toContain('name it under mcpServers');
  expect(startsIn(starts)).toEqual([]);
});

test('names and schemas that a model API would refuse are put into a form that it takes', () => {
  const names = ['a.b', 'a_b', 'x'.repeat(80), `${'x'.repeat(80)}y`].map((tool) => mcpToolName('my server', tool));
  expect(new Set(names).size).toBe(4);
  for (const name of names) expect(name).toMatch(/^mcp__my_server__[\w-]{1,48}$/);
  const inputSchema = {
    $schema: 'draft-04',
    anyOf: [{ properties: { id: { type: 'string', required: true } }, required: ['id'] }],
    allOf: [{ properties: { tags: { type: 'array' }, '$.x': {} }, required: ['tags'] }],
  };
  expect(definitionOf('s', { name: 't', inputSchema }).parameters).toEqual({
    type: 'object',
    properties: { id: { type: 'string' }, tags: { type: 'array', items: {} } },
    required: ['tags'],
  });
});
