/** What a token may do. `approve` and `send` each include `read`, and `admin` includes all. */
export const SCOPES = ['read', 'approve', 'send', 'admin'] as const;
export type Scope = (typeof SCOPES)[number];

export function grants(held: readonly Scope[], needed: Scope): boolean {
  return held.includes('admin') || held.includes(needed) || (needed === 'read' && held.length > 0);
}
