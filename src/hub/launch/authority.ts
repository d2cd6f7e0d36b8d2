import { X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import type { LaunchConfig } from '../../../protocol/launch-config.ts';
import { HubError } from '../../system/errors.ts';
import { readTextFile } from '../../system/files.ts';
import { configFolderOf, writeSaved } from '../config/saved-files.ts';
import type { SessionState } from '../sessions/session.ts';

/** The built-in worker trusts the certificates in this file besides the usual ones. */
export const AUTHORITY_VARIABLE = 'NODE_EXTRA_CA_CERTS';
export const AUTHORITY_FILE = 'ca.pem';
const MAX_BYTES = 512 * 1024;
/** One that lacks its end matches too, without a body, so that it is refused and not passed over. */
const CERTIFICATE = /-----BEGIN CERTIFICATE-----(?:([^-]*)-----END CERTIFICATE-----)?/g;

/** The certificates in `worker.caFile` and nothing else of it, since such a file may hold a private key too. */
export function readAuthority({ worker: { caFile } }: LaunchConfig): string | null {
  if (!caFile) return null;
  const refusal = (why: string): HubError => new HubError('start_failed', `worker.caFile: ${caFile} ${why}`);
  const text = readTextFile(caFile, MAX_BYTES);
  if (text === null) throw refusal('does not exist');
  const blocks = [...text.matchAll(CERTIFICATE)];
  if (blocks.length === 0) throw refusal('holds no certificate; give a PEM file');
  const certificates = blocks.map(({ 1: body = '', index }) => {
    try {
      return new X509Certificate(Buffer.from(body, 'base64')).toString();
    } catch {
      throw refusal(`has a damaged certificate at line ${text.slice(0, index).split('\n').length}`);
    }
  });
  return certificates.join('');
}

/** For a worker on the hub's disk. The copy is in the session's folder, which a container has mounted. */
export function authorityVariables({ directory }: SessionState, launch: LaunchConfig): Record<string, string> {
  const certificates = readAuthority(launch);
  if (certificates === null) return {};
  writeSaved(directory, AUTHORITY_FILE, certificates);
  return { [AUTHORITY_VARIABLE]: join(configFolderOf(directory), AUTHORITY_FILE) };
}
