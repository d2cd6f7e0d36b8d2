/**
 * Secrets for a worker behind a `command` launcher. The hub cannot tell which worker that starts, and any but the
 * built-in one hands its whole environment to its commands. So the value is encrypted under the session's token.
 */
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';

const PREFIX = 'sealed1:';
const CIPHER = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;

function keyOf(token: string): Buffer {
  return createHmac('sha256', token).update(PREFIX).digest();
}

export function seal(text: string, token: string): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, keyOf(token), iv);
  const body = Buffer.concat([cipher.update(text), cipher.final()]);
  return PREFIX + Buffer.concat([iv, cipher.getAuthTag(), body]).toString('base64');
}

function unseal(sealed: string, token: string): string {
  const bytes = Buffer.from(sealed.slice(PREFIX.length), 'base64');
  const decipher = createDecipheriv(CIPHER, keyOf(token), bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
  decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
  return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]).toString();
}

/** Replaces each of the hub's variables that is sealed with its text. */
export function unsealVariables(environment: Record<string, string | undefined>, token: string): void {
  for (const [name, value] of Object.entries(environment)) {
    if (!name.startsWith('SIMPLEX_HUB_') || !value?.startsWith(PREFIX)) continue;
    try {
      environment[name] = unseal(value, token);
    } catch (cause) {
      throw new Error(`${name} was sealed for another token than that in client.endpoint; use the hub's`, { cause });
    }
  }
}
