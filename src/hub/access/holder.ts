import { type Actor, grants, type Scope } from '../../../protocol/scopes.ts';

/** Whoever has shown a valid token. */
export type Holder = {
  /** The token's id. The panel token's changes with that token. */
  id: string;
  actor: Actor | undefined;
  scope: Scope[];
  repositories: string[];
  expiresAt: number | null;
  /** The token as it was shown. */
  secret: string;
  /** Aborted when the token is revoked or expires. */
  ended: AbortSignal;
};

export function isAdmin({ scope }: Pick<Holder, 'scope'>): boolean {
  return grants(scope, 'admin');
}

/** Why the holder may not do what needs this scope; `null` if it may. */
export function whyOutOfScope({ scope }: Holder, needed: Scope): string | null {
  return grants(scope, needed)
    ? null
    : `this needs the scope "${needed}", and the token has only ${scope.join(' and ')}`;
}

/** Calls `cutOff` as soon as the token ends, unless the socket or response has closed by then. */
export function tieTo(
  { actor, ended }: Holder,
  link: { once(event: 'close', run: () => void): unknown },
  cutOff: () => void,
): void {
  if (!actor) return;
  if (ended.aborted) return void cutOff();
  ended.addEventListener('abort', cutOff);
  link.once('close', () => ended.removeEventListener('abort', cutOff));
}

/** What a socket is closed with then. */
export const TOKEN_ENDED = [1008, 'the token was revoked or has expired'] as const;
