import type { Holder } from '../../src/hub/access/holder.ts';
import type { Services } from '../../src/hub/wiring/services.ts';

/** `input` is as it came: the procedure has not checked it yet. */
export type IncomingCall = { hub: Services; holder: Holder; path: string; input: unknown };
