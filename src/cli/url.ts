import { panelUrlWithToken, readAddressFile } from '../config/address-file.ts';
import { loadSettings, type SettingsFlags } from '../config/settings.ts';
import { processStartTime } from '../platform/process-identity.ts';
import { defineCommand, parseArguments } from './arguments.ts';
import { printLines } from './output.ts';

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
  if (!address || processStartTime(address.pid) === null) {
    throw new Error(`no hub is running in ${dataDir}; start one, or give its --data-dir`);
  }
  await printLines([panelUrlWithToken(address)]);
  return 0;
}
