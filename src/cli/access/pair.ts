import { renderUnicodeCompact } from 'uqr';
import type { NewToken } from '../../../protocol/tokens.ts';
import { connect } from '../../../router/client/core.ts';
import type { HubAddress } from '../../hub/config/address-file.ts';
import { printLines, printNote } from '../common/output.ts';

/** The blocks are the light modules. The colours are given, so that a light terminal does not invert the code. */
function qrLines(text: string): string[] {
  const lines = renderUnicodeCompact(text, { border: 4 }).split('\n');
  return process.stdout.isTTY && !process.env.NO_COLOR ? lines.map((line) => `\x1b[97;40m${line}\x1b[0m`) : lines;
}

export async function printPairing({ url, token }: HubAddress, wanted: NewToken): Promise<void> {
  const { client, close } = connect({ url, token });
  const pairing = await client.token.pair.mutate(wanted).finally(close);
  if (pairing.url === null) throw new Error(pairing.missing ?? '');
  await printLines([...qrLines(pairing.url), pairing.url]);
  const minutes = Math.round((pairing.expiresAt - Date.now()) / 60_000);
  const what = `the token "${wanted.name}" with the scope ${[wanted.scope].flat().join(', ')}`;
  printNote(`Scan it with the phone's camera. It works once, within ${minutes} minutes, and becomes ${what}.`);
  if (pairing.missing) printNote(pairing.missing);
}
