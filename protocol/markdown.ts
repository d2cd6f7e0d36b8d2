/** A code block that the text cannot break out of; `""` for no text. */
export function fenced(text: string, language = 'text'): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return text === '' ? '' : `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`;
}
