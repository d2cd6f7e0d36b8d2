/** An agent's refusals, in words that say what to do. */
import { type AuthMethod, RequestError } from '@agentclientprotocol/sdk';
import { asObject, asString } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';
import type { AgentProfile } from '../../agents/profile.ts';
import type { Secrets } from '../settings/secrets.ts';

const LOGIN_NEEDED = RequestError.authRequired().code;
const KEY_TROUBLE =
  /\b401\b|unauthori[sz]ed|authentication|(invalid|incorrect).{0,12}(api.key|bearer)|api.key.{0,12}(not valid|invalid)/i;

type Refuser = { profile: AgentProfile | undefined; secrets: Secrets; hasKey: boolean; methods: AuthMethod[] };

export function needsLogin(error: unknown): boolean {
  return error instanceof RequestError && error.code === LOGIN_NEEDED;
}

export function isAboutKey(failure: string): boolean {
  return KEY_TROUBLE.test(failure);
}

/** `keyName` is that of the stored key that it was given, if any. */
export function adviceOnRefusedKey(profile: AgentProfile, keyName: string | undefined): string {
  const login = `run "${profile.login.join(' ')}" in a terminal`;
  if (keyName) return `The stored key ${keyName} was refused. Replace it in the panel, or ${login}.`;
  return `Its key or login was refused. Correct the key in the hub's environment, or ${login}.`;
}

/** Words that follow "the agent". */
export function describeRefusal(error: RequestError, { profile, secrets, hasKey, methods }: Refuser): string {
  const { message, data } = error;
  const { details, message: more } = asObject(data);
  const words = [data, details, more].map(asString).filter(Boolean);
  const unworded = words.length === 0 && Object.keys(asObject(data)).length > 0;
  const detail = unworded ? JSON.stringify(data) : words.find((text) => !message.includes(text));
  const said = clipBytes(secrets.redact(detail ? `${message}: ${detail}` : message), 2000);
  if (!needsLogin(error) || hasKey) return `answered: ${said}`;
  if (profile) {
    return `needs a login (${said}). Run "${profile.login.join(' ')}" in a terminal, or give the hub ${profile.keyNames[0]}.`;
  }
  const ways = methods.map(({ name, description }) => `\n- ${description || name}`);
  const advice = "Log in to it in a terminal, or put its key in the hub's environment.";
  return `needs a login (${said}). ${advice}${ways.length > 0 ? ` It offers:${ways.join('')}` : ''}`;
}
