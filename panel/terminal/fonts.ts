export const FONT_SIZE = 14;
const SYSTEM_FAMILY = 'ui-monospace, Menlo, Consolas, monospace';

export const FONTS = [
  {
    value: 'IBM Plex Mono',
    load: () => [import('@fontsource/ibm-plex-mono/400.css'), import('@fontsource/ibm-plex-mono/700.css')],
  },
  // The rest of the panel has its regular weight already.
  { value: 'JetBrains Mono', load: () => [import('@fontsource/jetbrains-mono/700.css')] },
  {
    value: 'Fira Code',
    load: () => [import('@fontsource/fira-code/400.css'), import('@fontsource/fira-code/700.css')],
  },
  {
    value: 'Cascadia Code',
    load: () => [import('@fontsource/cascadia-code/400.css'), import('@fontsource/cascadia-code/700.css')],
  },
  { value: 'System', load: null },
] as const;

export type FontName = (typeof FONTS)[number]['value'];

/** Resolves with a CSS font family that is ready to be measured: the system's, if the chosen one cannot be fetched. */
export async function loadFont(name: FontName): Promise<string> {
  const load = FONTS.find(({ value }) => value === name)?.load;
  if (!load) return SYSTEM_FAMILY;
  try {
    await Promise.all(load());
    await Promise.all(['', 'bold'].map((weight) => document.fonts.load(`${weight} ${FONT_SIZE}px "${name}"`)));
    return `"${name}", ${SYSTEM_FAMILY}`;
  } catch {
    return SYSTEM_FAMILY;
  }
}
