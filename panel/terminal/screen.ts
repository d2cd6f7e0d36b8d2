import { FitAddon } from '@xterm/addon-fit';
import { Unicode11Addon } from '@xterm/addon-unicode11';
import { WebglAddon } from '@xterm/addon-webgl';
import { Terminal as Xterm } from '@xterm/xterm';
import { type Accessor, createEffect, createSignal, onCleanup } from 'solid-js';
import { TERMINAL_LIMITS } from '../../protocol/terminal.ts';
import { FONT_SIZE, loadFont } from './fonts.ts';
import { copyFromTmux, scrollBySwipe } from './pointer.ts';
import type { Preferences } from './preferences.ts';
import '@xterm/xterm/css/xterm.css';

/** Dark in both themes, because most programs pick their colours for a dark screen. */
const THEME = {
  ...{ background: '#111214', foreground: '#e9eaed', cursor: '#e9eaed', selectionBackground: '#3b4a80' },
  ...{ black: '#2b2c31', red: '#f47067', green: '#6bc98a', yellow: '#e0b25a' },
  ...{ blue: '#7c9bff', magenta: '#c099f5', cyan: '#5fc4d0', white: '#d0d1d7' },
  ...{ brightBlack: '#8b8e98', brightRed: '#ff9592', brightGreen: '#8fe3a9', brightYellow: '#f2cd86' },
  ...{ brightBlue: '#a3b6ff', brightMagenta: '#d7bcfc', brightCyan: '#8adde6', brightWhite: '#ffffff' },
};

export type Screen = {
  xterm: Xterm;
  /** The font is loaded and measured, so `xterm` has its true size. */
  ready: Accessor<boolean>;
};

/** Under a browser's device emulation the renderer shrinks its canvas but not its viewport, and draws off the edge. */
function followEmulatedRatio(canvas: HTMLCanvasElement): void {
  const gl = canvas.getContext('webgl2');
  new MutationObserver(() => {
    const isEmulated = Math.abs(canvas.width / canvas.clientWidth / devicePixelRatio - 1) > 0.05;
    if (isEmulated) gl?.viewport(0, 0, canvas.width, canvas.height);
  }).observe(canvas, { attributeFilter: ['width', 'height'] });
}

/** The WebGL renderer draws box characters to fill their cells exactly. Without it, xterm falls back to the DOM. */
function useWebgl(xterm: Xterm, onLost: () => void): void {
  try {
    const webgl = new WebglAddon();
    webgl.onContextLoss(() => {
      webgl.dispose();
      onLost();
    });
    xterm.loadAddon(webgl);
    for (const canvas of xterm.element?.querySelectorAll('canvas') ?? []) followEmulatedRatio(canvas);
  } catch (error) {
    console.info('The terminal is drawn without WebGL.', error);
  }
}

/** An xterm that fills `element` and follows its size and the chosen font, until the owner is disposed. */
export function createScreen(element: HTMLElement, preferences: Preferences): Screen {
  // tmux keeps the history.
  const xterm = new Xterm({
    fontSize: FONT_SIZE,
    theme: THEME,
    scrollback: 0,
    macOptionClickForcesSelection: true,
    allowProposedApi: true,
  });
  const fitter = new FitAddon();
  const [ready, setReady] = createSignal(false);
  xterm.loadAddon(fitter);
  // xterm's own table gives an emoji one cell and tmux gives it two, which would shift the rest of its line.
  xterm.loadAddon(new Unicode11Addon());
  xterm.unicode.activeVersion = '11';
  copyFromTmux(xterm);
  scrollBySwipe(xterm, element);

  function fit(): void {
    const { cols, rows } = fitter.proposeDimensions() ?? {};
    if (cols && rows) xterm.resize(Math.min(cols, TERMINAL_LIMITS.cells), Math.min(rows, TERMINAL_LIMITS.cells));
  }

  createEffect(() => {
    let current = true;
    onCleanup(() => {
      current = false;
    });
    void loadFont(preferences.font()).then((family) => {
      if (!current) return;
      xterm.options.fontFamily = family;
      element.style.fontFamily = family;
      if (!xterm.element) {
        xterm.open(element);
        useWebgl(xterm, fit);
      }
      fit();
      setReady(true);
    });
  });
  createEffect(() => {
    xterm.options.screenReaderMode = preferences.screenReader();
  });

  // The part of a font for another script arrives after its first letter was drawn, and cached, in a fallback.
  const redraw = (): void => xterm.clearTextureAtlas();
  document.fonts.addEventListener('loadingdone', redraw);
  const observer = new ResizeObserver(fit);
  observer.observe(element);
  onCleanup(() => {
    document.fonts.removeEventListener('loadingdone', redraw);
    observer.disconnect();
    xterm.dispose();
  });
  return { xterm, ready };
}
