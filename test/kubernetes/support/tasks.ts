import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFailed } from 'vitest';
import { queueOf } from '../../runs/support.ts';
import { until } from '../../support/hub.ts';
import { command, startProvider } from '../../worker/support/provider.ts';

/** A session in a pod whose model does what each `run` says. */
export async function podTask({ cluster, hub, namespace }, id, spec = {}, provider = undefined) {
  provider ??= await startProvider();
  const baseUrl = `http://${await cluster.expose(new URL(provider.url).port)}`;
  await hub.api.session.create.mutate({ id, spec: { baseUrl, model: 'm', ...spec } });
  await hub.api.session.setConfirmMode.mutate({ id, mode: 'approve' });
  const queue = queueOf(hub, id);
  const selector = ['--namespace', namespace, '--selector', `simplex-hub/session=${id}`];
  const podName = async () => (await hub.session(id)).process.pod.split('/')[1];
  const begin = (text) => {
    provider.script.push(command(text), 'done');
    return queue.send('go on');
  };
  return {
    ...{ ...queue, id, provider, podName, begin },
    /** Has the agent run a command, waits for the closing checkpoint, and gives what the model was told of it. */
    async run(text) {
      const requestId = await begin(text);
      const isClosed = async () => {
        const { hold } = await hub.session(id);
        if (hold) throw new Error(hold.message);
        if (!spec.checkout) return (await queue.request(requestId)).endedAt;
        const all = await hub.api.changes.checkpoints.query({ id });
        return all.some((each) => each.requestId === requestId && each.reason === 'after-run');
      };
      await until(isClosed, `the run of ${text}`);
      return provider.requests.at(-1).body.messages.at(-1).content;
    },
    /** Runs a command in the pod behind the hub's back. */
    sh: async (text) =>
      cluster.kubectl(
        'exec',
        '--namespace',
        namespace,
        await podName(),
        '--',
        'sh',
        '-c',
        `cd /claim/workspace; ${text}`,
      ),
    pod: async () => (await cluster.get('pods', ...selector)).items[0],
    objects: async () => (await cluster.get('pods,secrets,pvc', ...selector)).items.map(({ kind }) => kind),
    changed: async () =>
      (await hub.api.changes.list.query({ id })).files.map(({ status, path }) => `${status} ${path}`),
    notices: async () => (await hub.entries(id)).flatMap(({ kind, message }) => (kind === 'notice' ? message : [])),
    ended: async () => (await hub.session(id, ({ process }) => process.exitedAt)).process,
    stop: () => hub.api.session.stop.mutate({ id }),
  };
}

/** A certificate for an address, signed by an authority that nobody knows. */
export function privateCertificate(directory, address) {
  const openssl = (words) => execFileSync('openssl', words.split(' '), { cwd: directory, stdio: 'ignore' });
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2';
  openssl(`${request} -subj /CN=authority -keyout ca.key -out ca.pem`);
  const leaf = `-addext subjectAltName=IP:${address} -addext basicConstraints=CA:FALSE`;
  openssl(`${request} -subj /CN=hub ${leaf} -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem`);
  const read = (name) => readFileSync(join(directory, name), 'utf8');
  return { caFile: join(directory, 'ca.pem'), tls: { key: read('key.pem'), cert: read('cert.pem') } };
}

/** A wait that times out says little by itself. */
export function explainFailures(hub) {
  onTestFailed(async () => {
    for (const { id, status, hold, process, parent } of await hub.api.session.list.query()) {
      const notices = (await hub.entries(id)).flatMap(({ message }) => message ?? []);
      console.log(id, status, hold, process?.error, process?.output, parent?.error, notices);
    }
  });
}
