import { onDemand } from '../../ui/on-demand.ts';

export const details = onDemand(() => import('./details.ts'));
