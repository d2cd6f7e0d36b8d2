import { expect } from 'vitest';

/** Calls `/api/<path>` with the hub's token. An object is sent as JSON, a string as it is. */
export async function rest(hub, method, path, body = undefined, headers = undefined) {
  const response = await fetch(`${hub.url}api/${path}`, {
    method,
    headers: headers ?? { authorization: `Bearer ${hub.token}` },
    body: typeof body === 'object' ? JSON.stringify(body) : body,
  });
  return { status: response.status, body: await response.json() };
}

/** What a refusal looks like, for `toEqual`. */
export function refusal(status, error) {
  return { status, body: { error, message: expect.any(String) } };
}
