import type { Duplex } from 'node:stream';

/** Passes bytes both ways. Either side may finish sending first, and a failure of one ends both. */
export function joinSockets(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.pipe(to);
    from.on('error', () => to.destroy());
    from.on('close', () => to.end(() => to.destroy()));
  }
}
