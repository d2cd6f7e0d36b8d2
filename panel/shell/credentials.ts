import { asObject, asString } from '../../protocol/json.ts';
import { CODE_HEADER, CODE_PARAMETER, SIGN_IN_PATH } from '../../protocol/sign-in.ts';
import { readStored, writeStored } from '../hub/stored.ts';

/** The token to try first, and what to say if the hub refuses it. */
export type Credentials = { token: string; failure?: string };

/** Takes it out of the address bar, where history and screen shares would keep it. */
export function takeParameter(name: string): string | null {
  const url = new URL(location.href);
  const given = url.searchParams.get(name);
  if (given === null) return null;
  url.searchParams.delete(name);
  history.replaceState(history.state, '', url);
  return given;
}

async function exchange(code: string, known: string): Promise<Credentials> {
  try {
    const response = await fetch(SIGN_IN_PATH, { method: 'POST', headers: { [CODE_HEADER]: code } });
    const { token, error } = asObject(await response.json());
    if (!response.ok) return { token: known, failure: asString(error) };
    // At once, since the code cannot be used again after a reload.
    writeStored('token', asString(token));
    return { token: asString(token) };
  } catch {
    return { token: known, failure: 'That sign-in link could not be checked with the hub.' };
  }
}

/**
 * The empty token is tried too: a hub in open mode takes it. One in the address stays there until the hub has judged
 * it, so that a reload meanwhile does not lose it.
 */
export async function firstCredentials(): Promise<Credentials> {
  const token = new URLSearchParams(location.search).get('token') ?? readStored<string>('token') ?? '';
  const code = takeParameter(CODE_PARAMETER);
  return code === null ? { token } : exchange(code, token);
}
