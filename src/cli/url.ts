import { Option } from 'commander';
import { NoHubError } from '../../router/client/discover.ts';
import { probeHub } from '../../router/client/probe.ts';
import { type HubAddress, panelUrlWithToken, readAddressFile } from '../hub/config/address-file.ts';
import { loadSettings, type SettingsFlags } from '../hub/config/settings.ts';
import { newToken, type TokenFlags, withTokenFlags } from './access/token-flags.ts';
import { defineCommand, parseArguments } from './common/arguments.ts';
import { openPanel } from './common/browser.ts';
import { printLines, printNote } from './common/output.ts';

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
    .addOption(new Option('--qr', 'print a QR code instead, which gives a phone a token of its own').conflicts('open'))
    .option('--name <name>', "with --qr, as are those below: the name of the phone's token (default: Phone)")
    .addHelpText('after', '\nExamples:\n  simplex-hub url --open\n  simplex-hub url --qr --scope approve,send');
  withTokenFlags(command, 'approve');
  const early = parseArguments(command, args, 2);
  if (early !== undefined) return early;
  const flags = command.opts<SettingsFlags & TokenFlags & { open?: boolean; qr?: boolean; name?: string }>();
  // Whoever asks for a lesser token must not be handed the panel's.
  if (!flags.qr && (flags.name || flags.scope || flags.expires || flags.repository)) {
    printNote(
      'simplex-hub: --name, --scope, --expires and --repository go with --qr; or use "simplex-hub token create"',
    );
    return 2;
  }
  const { dataDir } = loadSettings(flags, process.cwd());
  const address = readAddressFile(dataDir);
  if (!address) throw new NoHubError(dataDir);
  // The address of a killed hub stays behind, so only an answer shows that this one is good.
  await probeHub({ dataDir, token: address.token });
  if (flags.qr) {
    const { printPairing } = await import('./access/pair.ts');
    await printPairing(address, newToken(flags.name ?? 'Phone', flags, 'approve'));
  } else if (flags.open) await openPanel(address, await askForCode(address));
  else await printLines([panelUrlWithToken(address)]);
  return 0;
}
