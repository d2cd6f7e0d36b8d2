/**
 * The hub's environment as its children get it: without its token, or the one by which the client reaches any other
 * hub. A short token is too likely to be part of something else.
 */
export function environmentWithout(token: string): Record<string, string> {
  const forms = token === '' ? [] : [token, encodeURIComponent(token)];
  const holdsToken = (name: string, value: string): boolean =>
    name === 'SIMPLEX_HUB_TOKEN' ||
    (name === 'SIMPLEX_HUB_URL' && value.includes('token=')) ||
    forms.some((form) => (token.length < 12 ? value === form : value.includes(form)));
  const variables = Object.entries(process.env).map(([name, value = '']) => [name, value] as const);
  return Object.fromEntries(variables.filter(([name, value]) => !holdsToken(name, value)));
}
