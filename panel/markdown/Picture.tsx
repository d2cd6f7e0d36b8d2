import type { JSX } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { onDemand } from '../ui/on-demand.ts';

const view = onDemand(() => import('./PictureView.tsx'));

/** Most conversations have none, so its code comes with the first. */
export function Picture(props: { src: string; alt: string }): JSX.Element {
  return <Dynamic component={view()?.PictureView} {...props} />;
}
