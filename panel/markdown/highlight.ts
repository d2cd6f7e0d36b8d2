import hljs from 'highlight.js/lib/common';

/** Escaped HTML with `hljs-*` spans, or `null` for a language that is not known. Load this module on demand. */
export function highlight(code: string, language: string): string | null {
  return hljs.getLanguage(language) ? hljs.highlight(code, { language, ignoreIllegals: true }).value : null;
}
