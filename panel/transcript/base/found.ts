/** Where a link into a conversation leads. A search hit also names its call, its kind and the words that matched. */
export type Target = { at: number; callId?: string; kind?: string; words?: string };

export function targetIn(query: URLSearchParams): Target | undefined {
  const at = Number(query.get('at'));
  const [callId, kind, words] = ['call', 'in', 'mark'].map((name) => query.get(name) || undefined);
  return at ? { at, callId, kind, words } : undefined;
}
