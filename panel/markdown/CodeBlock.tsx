import { createMemo, type JSX } from 'solid-js';
import { CopyButton } from '../ui/CopyButton.tsx';
import { onDemand } from '../ui/on-demand.ts';
import { sanitize } from './parse.ts';
import './markdown.css';

/** Longer code, or code with longer lines, stays plain: some grammars take quadratic time. */
const HIGHLIGHT_CHARS = 20_000;
const HIGHLIGHT_LINE_CHARS = 1000;

const highlighter = onDemand(() => import('./highlight.ts'));

function colour(code: string, language: string): DocumentFragment | null {
  if (!language || code.length > HIGHLIGHT_CHARS) return null;
  if (code.split('\n').some((line) => line.length > HIGHLIGHT_LINE_CHARS)) return null;
  const html = highlighter()?.highlight(code, language);
  return html ? sanitize(`<span>${html}</span>`) : null;
}

/** `growing` code is left plain, since colouring it would start over with every frame. */
export function CodeBlock(props: { code: string; language: string; growing?: boolean }): JSX.Element {
  const code = createMemo(() => props.code);
  const language = createMemo(() => (props.growing ? '' : props.language));
  const content = createMemo(() => colour(code(), language())?.firstChild ?? code());
  return (
    <div class="code-block" data-untitled={props.language ? undefined : ''}>
      <div class="code-head row small muted">
        <span class="grow truncate">{props.language}</span>
        <CopyButton text={code()} label="Copy code" />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <pre tabindex="0">
        <code>{content()}</code>
      </pre>
    </div>
  );
}
