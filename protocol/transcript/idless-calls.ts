import type { Call } from '../worker-data.ts';
import { fingerprint } from './arguments.ts';

type Named<Item> = { all: Map<Item, string | null>; byArguments: Map<string | null, Set<Item>> };

/** Unsettled calls that have no id. A result finds one only when no other could be meant; order is no evidence. */
export class IdlessCalls<Item> {
  readonly #byName = new Map<string, Named<Item>>();

  add(call: Call, item: Item): void {
    const named: Named<Item> = this.#byName.get(call.name) ?? { all: new Map(), byArguments: new Map() };
    const print = fingerprint(call.arguments);
    named.all.set(item, print);
    named.byArguments.set(print, (named.byArguments.get(print) ?? new Set<Item>()).add(item));
    this.#byName.set(call.name, named);
  }

  find(name: string, callArguments: unknown): Item | undefined {
    const named = this.#byName.get(name);
    if (!named) return undefined;
    if (callArguments === undefined) return only(named.all);
    const print = fingerprint(callArguments);
    // A candidate that cannot be compared might be the one meant.
    if (print === null || named.byArguments.get(null)?.size) return undefined;
    return only(named.byArguments.get(print));
  }

  remove(name: string, item: Item): void {
    const named = this.#byName.get(name);
    named?.byArguments.get(named.all.get(item) ?? null)?.delete(item);
    named?.all.delete(item);
  }
}

function only<Item>(items: Set<Item> | Map<Item, unknown> | undefined): Item | undefined {
  return items?.size === 1 ? items.keys().next().value : undefined;
}

/** Two batches are the same one only when they agree on every id, name and argument, in order. */
export function isSameBatch(first: readonly Call[], second: readonly Call[]): boolean {
  return (
    first.length === second.length &&
    first.every((call, index) => {
      const other = second[index];
      if (call.id !== other?.id || call.name !== other.name) return false;
      const print = fingerprint(call.arguments);
      return print !== null && print === fingerprint(other.arguments);
    })
  );
}
