import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folder, repository } from '../checkouts/support.ts';
import { startHub } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { landable, pathWithout } from './support.ts';

function withRemote() {
  const repo = repository();
  const remote = repository(null, join(tempDir(), 'remote.git'), '--bare');
  repo.git('remote', 'add', 'origin', remote.path);
  repo.git('push', '-qu', 'origin', 'main');
  return { repo, remote, refs: () => remote.git('for-each-ref', '--format=%(refname) %(objectname)') };
}

function serve(fetch) {
  const server = Bun.serve({ hostname: '127.0.0.1', port: 0, fetch });
  onTestFinished(() => server.stop(true));
  return `127.0.0.1:${server.port}`;
}

test("a push goes to the task's branch alone whatever git is set to do, and replaces only its own commits", async () => {
  await using hub = await startHub({ env: { PATH: pathWithout('gh') } });
  const { repo, remote, refs } = withRemote();
  const main = repo.git('rev-parse', 'main');
  const settings = {
    'push.default': 'upstream',
    'push.followTags': 'true',
    'remote.origin.push': '+refs/heads/simplex/push:refs/heads/main',
  };
  for (const setting of Object.entries(settings)) repo.git('config', ...setting);
  repo.git('tag', '-am', 'A tag', 'v1');
  repo.write({ '.git/hooks/pre-push': '#!/bin/sh\nexit 1\n' });
  chmodSync(join(repo.path, '.git/hooks/pre-push'), 0o755);
  const one = await landable(hub, 'push', repo);
  await expect(one.push()).rejects.toThrow('no changes to push');
  expect(await one.landing()).toMatchObject({ remotes: ['origin'], hasGh: false });

  for (const text of ['first', 'second']) {
    one.files.write({ 'b.txt': text });
    const { commit, ...rest } = await one.push();
    expect(rest).toEqual({ remote: 'origin', branch: 'simplex/push', pullRequest: null, leftOut: [] });
    expect(refs()).toBe(`refs/heads/main ${main}\nrefs/heads/simplex/push ${commit}`);
    expect(remote.git('show', 'simplex/push:b.txt')).toBe(text);
  }
  const theirs = remote.git('commit-tree', '-m', 'A review fix', '-p', 'simplex/push', 'simplex/push^{tree}');
  remote.git('update-ref', 'refs/heads/simplex/push', theirs);
  one.files.write({ 'b.txt': 'third' });
  await expect(one.push()).rejects.toThrow('has commits that this task did not push');
  expect(remote.git('rev-parse', 'simplex/push')).toBe(theirs);
  await expect(one.push({ remote: remote.path })).rejects.toThrow('it has origin');
  await expect(one.push({ pullRequest: true })).rejects.toThrow('needs gh');

  remote.git('branch', 'release', 'main');
  const named = await landable(hub, 'named', repo, { 'c.txt': 'c\n' }, { checkout: { branch: 'release' } });
  await expect(named.push()).rejects.toThrow('did not push');
  expect(remote.git('rev-parse', 'release')).toBe(main);
});

test("a push uses the owner's credential helper, and fails without waiting where git would ask", async () => {
  await using hub = await startHub();
  const logins = [];
  const address = serve(({ headers }) => {
    logins.push(headers.get('authorization'));
    return new Response('', { status: 401, headers: { 'www-authenticate': 'Basic realm="git"' } });
  });
  const repo = repository();
  const one = await landable(hub, 'login', repo, { 'b.txt': 'b\n' });
  await expect(one.push()).rejects.toThrow('has no remote');
  repo.git('remote', 'add', 'origin', `http://${address}/garden.git`);
  repo.git('config', 'http.proxy', '');
  await expect(one.push()).rejects.toThrow('terminal prompts disabled');
  repo.git('config', 'credential.helper', '!printf "username=owner\\npassword=made-up\\n"; :');
  await expect(one.push()).rejects.toThrow('Authentication failed');
  expect(logins).toContain(`Basic ${btoa('owner:made-up')}`);
});

test('the real gh opens a pull request for the pushed branch, and a second push finds it', async () => {
  needs('gh');
  const url = 'http://github.localhost/owner/garden/pull/7';
  const created = [];
  const socket = join(tempDir(), 'api');
  const answer = async (request) => {
    const { query, variables } = await request.json();
    if (query.includes('createPullRequest')) {
      created.push(variables.input);
      return { createPullRequest: { pullRequest: { id: 'P', url } } };
    }
    const nodes = created.map((input) => ({ ...input, url, number: 7, state: 'OPEN' }));
    if (query.includes('pullRequests(')) return { repository: { pullRequests: { nodes } } };
    const repository = { id: 'R', name: 'garden', owner: { login: 'owner' }, defaultBranchRef: { name: 'main' } };
    return { repository: { ...repository, viewerPermission: 'WRITE' } };
  };
  const server = Bun.serve({ unix: socket, fetch: async (request) => Response.json({ data: await answer(request) }) });
  onTestFinished(() => server.stop(true));
  // With this setting, gh sends every request to the socket.
  const config = folder(tempDir());
  config.write({ 'config.yml': `version: "1"\nhttp_unix_socket: ${JSON.stringify(socket)}\n` });
  const env = {
    GH_CONFIG_DIR: config.path,
    GH_HOST: 'github.localhost',
    GH_TOKEN: 'made-up',
    GH_ENTERPRISE_TOKEN: 'made-up',
  };
  await using hub = await startHub({ env });
  const { repo, remote } = withRemote();
  repo.git('remote', 'set-url', 'origin', 'http://github.localhost/owner/garden.git');
  repo.git('remote', 'set-url', '--push', 'origin', remote.path);
  const one = await landable(hub, 'pr', repo, { 'b.txt': 'b\n' });
  const pullRequest = { title: '--web $(x) ü', body: 'Why.', draft: true };
  expect((await one.push({ pullRequest })).pullRequest).toBe(url);
  expect((await one.push({ pullRequest: true })).pullRequest).toBe(url);
  expect(created).toMatchObject([
    { ...pullRequest, baseRefName: 'main', headRefName: 'simplex/pr', repositoryId: 'R' },
  ]);
});
