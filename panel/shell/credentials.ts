import { asObject, asString } from '../../protocol/json.ts';
import { CODE_HEADER, CODE_PARAMETER, SIGN_IN_PATH } from '../../protocol/sign-in.ts';
import { readStored } from '../hub/stored.ts';

/** The token to try first, and what to say if the hub refuses it. */
export type Credentials = { token: string; failure?: string };

/** Takes it out of the address bar, where history and screen shares would keep it. */
function takeParameter(name: string): string | null {
  const url = new URL(location.href);
  const given = url.searchParams.get(name);
  if (given === null) return null;
  url.searchParams.delete(name);
  history.replaceState(null, '', url);
  return given;
}

async function exchange(code: string, known: string): Promise<Credentials> {
  try {
    const response = await fetch(SIGN_IN_PATH, { method: 'POST', headers: { [CODE_HEADER]: code } });
    const { token, error } = asObject(await response.json());
    return response.ok ? { token: asString(token) } : { token: known, failure: asString(error) };
  } catch {
    return { token: known, failure: 'That sign-in link could not be checked with the hub.' };
  }
}

/** The empty token is tried too: a hub in open mode takes it. */
export async function firstCredentials(): Promise<Credentials> {
  const token = takeParameter('token') ?? readStored<string>('token') ?? '';
  const code = takeParameter(CODE_PARAMETER);
  return code === null ? { token } : exchange(code, token);
}
