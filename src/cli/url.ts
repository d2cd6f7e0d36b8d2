import { NoHubError } from '../../router/client/discover.ts';
import { probeHub } from '../../router/client/probe.ts';
import { type HubAddress, panelUrlWithToken, readAddressFile } from '../hub/config/address-file.ts';
import { loadSettings, type SettingsFlags } from '../hub/config/settings.ts';
import { defineCommand, parseArguments } from './common/arguments.ts';
import { openPanel } from './common/browser.ts';
import { printLines } from './common/output.ts';

async function askForCode({ url, token }: HubAddress): Promise<string> {
  const { connect } = await import('../../router/client/core.ts');
  const { client, close } = connect({ url, token });
  const { code } = await client.hub.signInCode.mutate().finally(close);
  return code;
}

export async function main(args: string[]): Promise<number> {
  const command = defineCommand('url')
    .description("Prints the running hub's panel address, with its token.")
    .option('-c, --config <file>', "the hub's settings file")
    .option('--data-dir <dir>', "the hub's data directory (default: ~/.simplex/hub)")
    .option('--open', 'open the panel in a browser instead, with a one-time code')
    .addHelpText('after', '\nExample:\n  simplex-hub url --open');
  const early = parseArguments(command, args, 2);
  if (early !== undefined) return early;
  const flags = command.opts<SettingsFlags & { open?: boolean }>();
  const { dataDir } = loadSettings(flags, process.cwd());
  const address = readAddressFile(dataDir);
  if (!address) throw new NoHubError(dataDir);
  // The address of a killed hub stays behind, so only an answer shows that this one is good.
  await probeHub({ dataDir });
  if (flags.open) await openPanel(address, await askForCode(address));
  else await printLines([panelUrlWithToken(address)]);
  return 0;
}
