/** Secrets that people write into addresses and command lines, known by where they stand. */
import type { SessionSpec } from './session.ts';

export const HIDDEN_VALUE = '***';

/** Given a secret, returns what to put in its place. */
type Replace = (secret: string) => string;

const SECRET_NAME = String.raw`[\w.-]{0,64}(?:key|token|secret|password|passwd|passphrase|credentials?|auth|[_-]pass|[_-]pat)`;
const SECRET_FLAG = new RegExp(`^(?!--no-)-${SECRET_NAME}$`, 'i');
const WHOLE_ASSIGNMENT = new RegExp(`^(${SECRET_NAME}=)(.+)$`, 'is');
const VALUE = String.raw`("[^"]*"|'[^']*'|[^\s"']+)`;
/** Within a script for a shell, a header, or JSON. */
const INNER_SECRETS = [
  new RegExp(String.raw`((?:^|[\s"'=])${SECRET_NAME}=)${VALUE}`, 'gi'),
  new RegExp(String.raw`(\s--(?!no-)${SECRET_NAME} +)(?!-)${VALUE}`, 'gi'),
  new RegExp(`("${SECRET_NAME}" *: *")([^"]+)`, 'gi'),
  /(\b(?:authorization: *(?:bearer +|basic +)?|api-key: *))([^\s"']+)/gi,
];
const ADDRESS = /\b[a-z][a-z\d+]{0,15}:\/\/[^\s"']+/gi;
/** Any other parameter of an address may be its key. */
const PLAIN_PARAMETER = /^(api[-_]?)?version$/i;

/** A user name without a password is a token, except where it names an account, as for ssh. */
function replaceInAddress(address: string, replace: Replace): string {
  return address
    .replace(/^([^/]*\/\/)([^/?#]+)@/, (whole, scheme: string, login: string) => {
      const passwordAt = login.indexOf(':') + 1;
      if (passwordAt === 0 && !/^(http|ws)/i.test(scheme)) return whole;
      return `${scheme}${login.slice(0, passwordAt)}${replace(login.slice(passwordAt))}@`;
    })
    .replace(/\?([^#]*)/, (_, query: string) => {
      const parameters = query.split('&').map((parameter) => {
        const valueAt = parameter.indexOf('=') + 1;
        const [name, value] = [parameter.slice(0, valueAt), parameter.slice(valueAt)];
        return value === '' || PLAIN_PARAMETER.test(name.slice(0, -1)) ? parameter : name + replace(value);
      });
      return `?${parameters.join('&')}`;
    });
}

function replaceInWord(word: string, previous: string, replace: Replace): string {
  if (SECRET_FLAG.test(previous) && !word.startsWith('--')) return replace(word);
  const [, name, value] = WHOLE_ASSIGNMENT.exec(word) ?? [];
  if (name && value) return name + replace(value);
  return INNER_SECRETS.reduce(
    (text, pattern) => text.replace(pattern, (_, lead: string, secret: string) => lead + replace(secret)),
    word.replace(ADDRESS, (address) => replaceInAddress(address, replace)),
  );
}

function replaceInWords(words: string[], replace: Replace): string[] {
  return words.map((word, index) => replaceInWord(word, words[index - 1] ?? '', replace));
}

function collect(visit: (replace: Replace) => unknown): string[] {
  const found: string[] = [];
  visit((secret) => {
    found.push(secret);
    return secret;
  });
  return found;
}

export function hideInAddress(address: string): string {
  return replaceInAddress(address, () => HIDDEN_VALUE);
}

export function hideInWords(words: string[]): string[] {
  return replaceInWords(words, () => HIDDEN_VALUE);
}

export function secretsInAddress(address: string): string[] {
  return collect((replace) => replaceInAddress(address, replace));
}

export function secretsInWords(words: string[]): string[] {
  return collect((replace) => replaceInWords(words, replace));
}

/** A spec as the API shows it. */
export function hideInSpec(spec: SessionSpec): SessionSpec {
  const { env, baseUrl, acp, extraArgs } = spec;
  const shown = { ...spec };
  if (env) shown.env = Object.fromEntries(Object.keys(env).map((name) => [name, HIDDEN_VALUE]));
  if (baseUrl) shown.baseUrl = hideInAddress(baseUrl);
  if (acp) shown.acp = { ...acp, command: hideInWords(acp.command) };
  if (extraArgs) shown.extraArgs = hideInWords(extraArgs);
  return shown;
}
