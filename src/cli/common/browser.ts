import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { CODE_PARAMETER } from '../../../protocol/sign-in.ts';
import { environmentWithout } from '../../hub/access/environment.ts';
import type { HubAddress } from '../../hub/config/address-file.ts';

/** Any local user can read a command line, so the browser gets a one-time code instead of the token. */
export async function openPanel({ panelUrl, token }: HubAddress, code: string): Promise<void> {
  const opener = process.platform === 'darwin' ? 'open' : 'xdg-open';
  const url = token === '' ? panelUrl : `${panelUrl}?${CODE_PARAMETER}=${code}`;
  const child = spawn(opener, [url], { detached: true, stdio: 'ignore', env: environmentWithout(token) });
  await once(child, 'spawn').catch((cause: unknown) => {
    throw new Error(`cannot open a browser: ${opener} is not installed`, { cause });
  });
  child.unref();
}
