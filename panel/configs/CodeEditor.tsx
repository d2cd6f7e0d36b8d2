import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { yaml } from '@codemirror/lang-yaml';
import { bracketMatching, HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { type Diagnostic, setDiagnostics } from '@codemirror/lint';
import type { Text } from '@codemirror/state';
import { EditorView, highlightActiveLine, highlightSpecialChars, keymap, lineNumbers } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { createEffect, type JSX, onCleanup } from 'solid-js';
import type { ConfigKind, Problem } from '../../protocol/launch-config.ts';
import { jsonc } from './jsonc-language.ts';

const colours = HighlightStyle.define([
  { tag: tags.propertyName, color: 'var(--syntax-name)' },
  { tag: tags.string, color: 'var(--syntax-string)' },
  { tag: tags.number, color: 'var(--syntax-number)' },
  { tag: [tags.keyword, tags.labelName, tags.typeName], color: 'var(--syntax-keyword)' },
  { tag: tags.comment, color: 'var(--syntax-comment)' },
]);

export type Mark = Problem & { severity: 'error' | 'warning' };

function toDiagnostic(doc: Text, { line, column, message, severity }: Mark): Diagnostic {
  const { from, to } = doc.line(Math.max(1, Math.min(line, doc.lines)));
  return { from: Math.max(from, Math.min(from + column - 1, to - 1)), to, severity, message };
}

export function CodeEditor(props: {
  kind: ConfigKind;
  label: string;
  text: string;
  problems: Mark[];
  /** Moves the cursor to a problem each time this changes. */
  reveal: Mark | undefined;
  onText: (text: string) => void;
}): JSX.Element {
  const view = new EditorView({
    doc: props.text,
    extensions: [
      props.kind === 'worker' ? yaml() : jsonc,
      syntaxHighlighting(colours),
      lineNumbers(),
      EditorView.lineWrapping,
      history(),
      bracketMatching(),
      highlightActiveLine(),
      highlightSpecialChars(),
      keymap.of([...defaultKeymap, ...historyKeymap]),
      EditorView.contentAttributes.of({ 'aria-label': props.label, tabindex: '0' }),
      EditorView.updateListener.of((update) => update.docChanged && props.onText(update.state.doc.toString())),
    ],
  });
  onCleanup(() => view.destroy());

  // A replacement from outside is an ordinary change, so Undo takes back even a discard.
  createEffect(() => {
    const { doc } = view.state;
    if (props.text !== doc.toString()) view.dispatch({ changes: { from: 0, to: doc.length, insert: props.text } });
  });
  createEffect(() => {
    view.dispatch(
      setDiagnostics(
        view.state,
        props.problems.map((problem) => toDiagnostic(view.state.doc, problem)),
      ),
    );
  });
  createEffect(() => {
    if (!props.reveal) return;
    view.dispatch({ selection: { anchor: toDiagnostic(view.state.doc, props.reveal).from }, scrollIntoView: true });
    view.focus();
  });

  return <div class="code-editor">{view.dom}</div>;
}
