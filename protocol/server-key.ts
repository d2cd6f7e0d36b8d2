/** The key for any OpenAI-style server that has none of its own. */
export const ANY_SERVER_KEY = 'MODEL_API_KEY';

/** The variable for one server's own key, such as `MODEL_API_EXAMPLE_COM_KEY`. A `-` is not mistaken for a dot. */
export function serverKeyName(baseUrl: string): string {
  const host = new URL(baseUrl).host.replace(/[^a-z\d]/g, (mark) => ('.:'.includes(mark) ? '_' : '__'));
  return `MODEL_${host.toUpperCase()}_KEY`;
}
