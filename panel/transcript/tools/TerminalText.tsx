import { createMemo, Index, type JSX } from 'solid-js';
import { styledSpans } from '../../../protocol/terminal-text.ts';
import type { TextColour, TextStyle } from '../../../protocol/text-style.ts';
import './terminal-text.css';

const NAMES = ['grey', 'red', 'green', 'yellow', 'blue', 'magenta', 'cyan', 'white'];

/** The 256 colours are 16 named ones, a cube of 216, and 24 greys. */
function channelsOf(index: number): number[] {
  if (index >= 232) return Array(3).fill(8 + 10 * (index - 232));
  const steps = [36, 6, 1].map((size) => Math.floor((index - 16) / size) % 6);
  return steps.map((step) => (step === 0 ? 0 : 55 + 40 * step));
}

/** A program picks its colours for a screen that it cannot see, so each keeps its hue and gets a readable lightness. */
function cssColour(colour: TextColour): string {
  if (typeof colour === 'number' && colour < 16) return `var(--ansi-${NAMES[colour % 8]})`;
  const rgb = `rgb(${(typeof colour === 'number' ? channelsOf(colour) : colour).join(' ')})`;
  return `light-dark(oklch(from ${rgb} min(l, 0.48) c h), oklch(from ${rgb} max(l, 0.76) c h))`;
}

/** A background becomes a tint under the usual text, which can be read on any. */
function cssOf(style: TextStyle): JSX.CSSProperties {
  const tint = style.inverse ? (style.colour ?? 0) : style.background;
  const colour = style.colour ?? (style.dim ? 0 : undefined);
  const lines = [style.underline && 'underline', style.strike && 'line-through'].filter(Boolean);
  return {
    color: tint === undefined && colour !== undefined ? cssColour(colour) : undefined,
    background: tint === undefined ? undefined : `color-mix(in srgb, ${cssColour(tint)} 22%, transparent)`,
    'font-weight': style.bold ? 700 : undefined,
    'font-style': style.italic ? 'italic' : undefined,
    'text-decoration': lines.join(' ') || undefined,
  };
}

/** What a program printed: its last frame, in colour. It belongs in a `pre`. */
export function TerminalText(props: { text: string }): JSX.Element {
  const spans = createMemo(() => styledSpans(props.text));
  return (
    <span class="terminal-output">
      <Index each={spans()}>{(span) => <span style={cssOf(span().style)}>{span().text}</span>}</Index>
    </span>
  );
}
