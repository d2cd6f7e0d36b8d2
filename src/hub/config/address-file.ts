import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../../protocol/json.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { HubError } from '../../system/errors.ts';
import { readTextFile } from '../../system/files.ts';
import { replaceUserFile } from '../../system/replace-file.ts';

const addressSchema = z.object({ url: z.string(), panelUrl: z.string(), token: z.string(), pid: z.int() });
/** How to reach the hub that holds a data directory. `url` is direct; `panelUrl` may be a proxy's. */
export type HubAddress = z.infer<typeof addressSchema>;

export function addressFilePath(dataDir: string): string {
  return join(dataDir, 'hub.address.json');
}

/** The file outlasts a hub that was killed, so it does not prove that one is running. */
export function readAddressFile(dataDir: string): HubAddress | undefined {
  return addressSchema.safeParse(parseJson(readTextFile(addressFilePath(dataDir), 65_536) ?? '')).data;
}

export function panelUrlWithToken({ panelUrl, token }: HubAddress): string {
  return token ? `${panelUrl}?token=${encodeURIComponent(token)}` : panelUrl;
}

/** The configured token, or else the one kept in the data directory, which is made on first use. */
export function resolvePanelToken({ panel, dataDir }: Settings): string {
  if (panel.token !== undefined) return panel.token;
  const path = join(dataDir, 'panel.token');
  const kept = readTextFile(path, 4096)?.trim();
  if (kept && !/^[\x21-\x7e]+$/.test(kept)) {
    throw new HubError('invalid_configuration', `${path} must hold one token of printable ASCII and nothing else`);
  }
  if (kept) return kept;
  const token = randomBytes(24).toString('base64url');
  replaceUserFile(path, `${token}\n`);
  return token;
}
