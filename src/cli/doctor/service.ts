import { once } from 'node:events';
import { createServer } from 'node:net';
import { parseHostPort, type Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { VERSION } from '../../../protocol/version.ts';
import { NoHubError } from '../../../router/client/discover.ts';
import { connect, type Hub } from '../../../router/client/index.ts';
import { readAddressFile } from '../../hub/config/address-file.ts';
import { Keys } from '../../hub/config/keys.ts';
import { describeProviders } from '../../hub/config/providers.ts';
import { systemCode } from '../../system/errors.ts';
import { type Finding, findingsFor } from './finding.ts';

/** The hub that holds the data directory, if one does and it answers. */
export async function checkHub(dataDir: string): Promise<{ hub?: Hub; isRunning: boolean; finding: Finding }> {
  const { ok, warn, fail } = findingsFor('hub');
  try {
    const hub = await connect({ dataDir, token: readAddressFile(dataDir)?.token });
    const { version, storageError } = await hub.client.hub.info.query();
    let finding = ok(`running at ${hub.url}`);
    if (version !== VERSION) finding = warn(`version ${version} is running, and this is ${VERSION}`, 'restart the hub');
    const fix = `mend what the next check finds in ${dataDir}, or free some space there`;
    if (storageError) finding = fail(`it cannot write its database: ${storageError}`, fix);
    return { hub, isRunning: true, finding };
  } catch (error) {
    if (error instanceof NoHubError) return { isRunning: false, finding: ok('not running') };
    return { isRunning: true, finding: fail(errorMessage(error), 'read its log, then restart it') };
  }
}

async function checkPort(host: string, port: number, setting: string): Promise<Finding> {
  const { ok, fail } = findingsFor('ports');
  const server = createServer().listen({ host, port });
  try {
    await once(server, 'listening');
    await once(server.close(), 'close');
    return ok(port === 0 ? `${host} has a free port` : `${host}:${port} is free`);
  } catch (error) {
    if (systemCode(error) === 'EADDRINUSE')
      return fail(`${host}:${port} is in use`, `stop what uses it, or change ${setting}`);
    return fail(`cannot listen on ${host}:${port}: ${errorMessage(error)}`, `change ${setting}`);
  }
}

/** A tool port that the settings leave open needs no check, since the hub then takes any free one. */
export async function checkPorts({ listen, toolRequests, mock }: Settings): Promise<Finding[]> {
  const findings = [await checkPort(listen.host, listen.port, 'listen in the settings, or --listen')];
  if (toolRequests.port)
    findings.push(await checkPort(toolRequests.host || listen.host, toolRequests.port, 'toolRequests.port'));
  const mockAt = mock.enabled ? parseHostPort(mock.listen) : null;
  if (mockAt?.port) findings.push(await checkPort(mockAt.host, mockAt.port, 'mock.listen'));
  return findings;
}

/** A running hub is asked, since its environment is not ours. Keys are named and never shown. */
export async function checkKeys(settings: Settings, hub: Hub | undefined): Promise<Finding[]> {
  const { ok, warn } = findingsFor('keys');
  const keys = new Keys(settings.dataDir, process.env);
  const providers =
    (await hub?.client.config.providers.query()) ?? describeProviders(settings, (name) => keys.has(name));
  const present = providers.filter(({ keyName, keyPresent }) => keyName && keyPresent).map(({ keyName }) => keyName);
  const set = present.length > 0 ? `set: ${[...new Set(present)].join(', ')}` : 'no key is set';
  const [usual] = providers;
  if (!usual || usual.keyPresent) return [ok(`the default provider, ${usual?.name}, is ready; ${set}`)];
  return [
    warn(
      `the default provider, ${usual.name}, needs ${usual.keyName}; ${set}`,
      `export ${usual.keyName} before starting the hub, enter a key in the panel, or try --mock`,
    ),
  ];
}
