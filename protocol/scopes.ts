/** What a token may do. `approve` and `send` each include `read`, and `admin` includes all. */
export const SCOPES = ['read', 'approve', 'send', 'admin'] as const;
export type Scope = (typeof SCOPES)[number];

export function grants(held: readonly Scope[], needed: Scope): boolean {
  return held.includes('admin') || held.includes(needed) || (needed === 'read' && held.length > 0);
}

/** The named token that did something. What was done with the panel token has none. */
export type Actor = { id: string; name: string };

/** What a caller may know of its own token. `name` is `null` for the panel token. */
export type Rights = {
  name: string | null;
  scope: Scope[];
  /** Where it may create sessions, unless it is an admin's: its own folders, then those of the settings. */
  repositories: string[];
  expiresAt: number | null;
};

/** Among a worker's choices, those that `send` may make. Another, such as an agent's mode, could stop it asking. */
export const PLAIN_MODEL_OPTIONS = ['model', 'reasoning_effort'];
