/** The API shows secrets as `***`. Sent back, that means the stored one, and never goes to a worker as it is. */
import {
  HIDDEN_VALUE,
  hideInAddress,
  hideInWords,
  secretsInAddress,
  secretsInWords,
} from '../../../protocol/secret-text.ts';
import type { SessionSpec, SpecChange } from '../../../protocol/session.ts';
import { HubError } from '../../system/errors.ts';

function restoreEnvironment(given: Record<string, string>, stored: Record<string, string>): Record<string, string> {
  const entries = Object.entries(given).map(([name, value]) => [
    name,
    value === HIDDEN_VALUE ? (stored[name] ?? value) : value,
  ]);
  return Object.fromEntries(entries);
}

/** Words may have been added or taken out, so a hidden one is known by its form and by the flag before it. */
function restoreWords(given: string[], stored: string[]): string[] {
  const formOf = (words: string[], at: number): string =>
    words[at] === HIDDEN_VALUE ? `${words[at - 1]}\0` : (words[at] ?? '');
  const shown = hideInWords(stored);
  const byForm = Map.groupBy(stored, (_, at) => formOf(shown, at));
  return given.map((word, at) => byForm.get(formOf(given, at))?.shift() ?? word);
}

/** A stored key must not follow an address that was changed, so there it has to be typed again. */
export function withStoredSecrets(given: SpecChange, stored: SessionSpec): SpecChange {
  const { env, baseUrl, acp, extraArgs } = given;
  const meant = { ...given };
  if (env) meant.env = restoreEnvironment(env, stored.env ?? {});
  if (baseUrl && baseUrl === hideInAddress(stored.baseUrl ?? '')) meant.baseUrl = stored.baseUrl;
  if (acp) meant.acp = { ...acp, command: restoreWords(acp.command, stored.acp?.command ?? []) };
  if (extraArgs) meant.extraArgs = restoreWords(extraArgs, stored.extraArgs ?? []);
  return meant;
}

export function refuseHiddenValues({ baseUrl, acp, extraArgs }: SpecChange): void {
  const secrets = {
    baseUrl: secretsInAddress(baseUrl ?? ''),
    'acp.command': secretsInWords(acp?.command ?? []),
    extraArgs: secretsInWords(extraArgs ?? []),
  };
  const [field] = Object.entries(secrets).find(([, values]) => values.includes(HIDDEN_VALUE)) ?? [];
  if (!field) return;
  const what = `${field} holds ${HIDDEN_VALUE} in place of a secret that this session has not stored for it`;
  throw new HubError('invalid_session', `${what}; write the secret out`);
}
