import { StreamLanguage } from '@codemirror/language';

/** CodeMirror's JSON grammar knows no comments, and launch files are full of them. */
export const jsonc = StreamLanguage.define<{ inComment: boolean }>({
  startState: () => ({ inComment: false }),
  languageData: { commentTokens: { line: '//' } },
  token(stream, state) {
    if (state.inComment || stream.match('/*')) {
      state.inComment = !stream.match(/^.*?\*\//s);
      if (state.inComment) stream.skipToEnd();
      return 'comment';
    }
    if (stream.match(/^\/\/.*/s)) return 'comment';
    if (stream.match(/^"(?:[^"\\]|\\.)*"?/s)) return stream.match(/^\s*:/, false) ? 'propertyName' : 'string';
    if (stream.match(/^(?:-?\d[\d.eE+-]*|true|false|null)/)) return 'number';
    stream.next();
    return null;
  },
});
