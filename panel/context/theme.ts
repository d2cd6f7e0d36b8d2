import { type Accessor, createRenderEffect } from 'solid-js';
import { createStored } from '../hub/stored.ts';

export const THEMES = [
  { value: 'system', label: 'System' },
  { value: 'light', label: 'Light' },
  { value: 'dark', label: 'Dark' },
] as const;

type ThemeName = (typeof THEMES)[number]['value'];
export type Theme = { name: Accessor<ThemeName>; choose: (name: ThemeName) => void };

export function createTheme(): Theme {
  const [name, choose] = createStored<ThemeName>('theme', 'system');
  createRenderEffect(() => {
    document.documentElement.dataset.theme = name();
  });
  return { name, choose };
}
