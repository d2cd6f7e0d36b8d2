import { createStored } from '../hub/stored.ts';
import { FONTS, type FontName } from './fonts.ts';

export function createPreferences() {
  const [font, setFont] = createStored<FontName>('terminal-font', FONTS[0].value);
  const [programGetsEscape, setProgramGetsEscape] = createStored('terminal-escape', false);
  const [screenReader, setScreenReader] = createStored('terminal-screen-reader', false);
  return { font, setFont, programGetsEscape, setProgramGetsEscape, screenReader, setScreenReader };
}

export type Preferences = ReturnType<typeof createPreferences>;
