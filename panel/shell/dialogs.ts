import { lazy } from 'solid-js';

/** Dialogs that several places open. Each loads when it is first shown. */
export const NewSessionDialog = lazy(() => import('../sessions/new/NewSessionDialog.tsx'));
export const KeyDialog = lazy(() => import('./KeyDialog.tsx'));
export const Palette = lazy(() => import('./Palette.tsx'));
