import { NoHubError } from '../../router/client/discover.ts';
import { probeHub } from '../../router/client/probe.ts';
import { panelUrlWithToken, readAddressFile } from '../hub/config/address-file.ts';
import { loadSettings, type SettingsFlags } from '../hub/config/settings.ts';
import { defineCommand, parseArguments } from './common/arguments.ts';
import { printLines } from './common/output.ts';

export async function main(args: string[]): Promise<number> {
  const command = defineCommand('url')
    .description("Prints the running hub's panel address, with its token.")
    .option('-c, --config <file>', "the hub's settings file")
    .option('--data-dir <dir>', "the hub's data directory (default: ~/.simplex/hub)")
    .addHelpText('after', '\nExample:\n  xdg-open "$(simplex-hub url)"');
  const early = parseArguments(command, args, 2);
  if (early !== undefined) return early;
  const { dataDir } = loadSettings(command.opts<SettingsFlags>(), process.cwd());
  const address = readAddressFile(dataDir);
  if (!address) throw new NoHubError(dataDir);
  // The address of a killed hub stays behind, so only an answer shows that this one is good.
  await probeHub({ dataDir });
  await printLines([panelUrlWithToken(address)]);
  return 0;
}
