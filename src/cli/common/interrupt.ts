import { ignoresHangup } from '../../system/hangup.ts';

/** Calls `first` on the first request to end, and `again` on any later one. A closed terminal counts as a request. */
export function onInterrupt(first: () => void, again: () => void): void {
  let count = 0;
  for (const name of ['SIGINT', 'SIGTERM'] as const) process.on(name, () => (count++ === 0 ? first() : again()));
  // A closing terminal may signal twice, through the shell and the kernel, which is not a person insisting.
  if (!ignoresHangup()) process.on('SIGHUP', () => count++ === 0 && first());
}
