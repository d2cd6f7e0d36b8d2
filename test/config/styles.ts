/** The ways in which editors and people save one and the same file. */
const TEXT_STYLES = {
  'a byte-order mark': (text) => `\uFEFF${text}`,
  'CRLF line ends': (text) => text.replaceAll('\n', '\r\n'),
  'CR line ends': (text) => text.replaceAll('\n', '\r'),
  'a byte-order mark and CRLF': (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`,
  'trailing spaces and blank lines': (text) => `\n${text.replaceAll('\n', '  \n\n')}`,
  'no final newline': (text) => text.trimEnd(),
  'deeper indentation': (text) => text.replace(/^ +/gm, '$&$&'),
};

export const JSONC_STYLES = {
  ...TEXT_STYLES,
  tabs: (text) => text.replace(/^ +/gm, '\t'),
  comments: (text) => `/* "mine" */\n${text.replaceAll('\n', ' // größe, }\n')}`,
  'trailing commas': (text) => text.replace(/\n(\s*[}\]])/g, ',\n$1'),
};

export const YAML_STYLES = {
  ...TEXT_STYLES,
  comments: (text) => `# mine\n${text.replaceAll('\n', ' # größe: 1\n')}`,
  'no-break spaces and replacement characters in a comment': (text) => `# a:\u00A0b \uFFFD\n${text}`,
  'document markers': (text) => `---\n${text}...\n`,
};
