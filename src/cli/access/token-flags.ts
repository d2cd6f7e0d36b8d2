import { resolve } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { SCOPES, type Scope } from '../../../protocol/scopes.ts';
import type { NewToken } from '../../../protocol/tokens.ts';

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export type TokenFlags = { scope?: Scope[]; expires?: number; repository?: string[] };

function scopes(text: string, earlier: Scope[] = []): Scope[] {
  const named = text.split(',').map((name) => {
    const scope = SCOPES.find((each) => each === name.trim());
    if (!scope) throw new InvalidArgumentError(`The scopes are ${SCOPES.join(', ')}.`);
    return scope;
  });
  return [...earlier, ...named];
}

function expiry(text: string): number {
  const [, count, unit = ''] = /^([1-9]\d{0,4})([smhd])$/.exec(text) ?? [];
  if (!count) throw new InvalidArgumentError('Write a length of time, such as 90m, 12h or 30d.');
  return Date.now() + Number(count) * (UNIT_MS[unit] ?? 0);
}

/** `~` is left for the hub, which may be on another machine. */
function repositories(path: string, earlier: string[] = []): string[] {
  if (path === '') throw new InvalidArgumentError('Give a folder.');
  return [...earlier, path.startsWith('~/') ? path : resolve(path)];
}

export function withTokenFlags(command: Command, defaultScope: Scope): Command {
  return command
    .option('--scope <scopes>', `${SCOPES.join(', ')}; several with commas (default: ${defaultScope})`, scopes)
    .option('--expires <time>', 'how long the token lasts, such as 12h or 30d (default: until it is revoked)', expiry)
    .option('--repository <dir>', 'a folder in which "send" may create sessions; repeatable', repositories);
}

export function newToken(name: string, flags: TokenFlags, defaultScope: Scope): NewToken {
  return { name, scope: flags.scope ?? defaultScope, expiresAt: flags.expires, repositories: flags.repository };
}
