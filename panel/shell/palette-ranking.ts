import type { ListChoice } from '../ui/Choices.tsx';
import { hasWords } from '../ui/words.ts';

/** `names` are those of the session that it opens. */
export type PaletteEntry = Pick<ListChoice, 'label' | 'detail' | 'isRisky'> & { names?: string[] };

/** What a risky command acts on says nothing of a wish to run it. */
const OBJECTS = /^(worker|session|run|context)/;
const MIN_VERB_LETTERS = 3;
const RANKS = ['named', 'spelled-out', 'begun', 'asked-for', 'within', 'accidental'] as const;

function rankOf({ label, isRisky, names = [] }: PaletteEntry, query: string): (typeof RANKS)[number] {
  const words = label.toLowerCase().replace('…', '').split(' ');
  const typed = query.toLowerCase().trim().split(/\s+/);
  if (names.some((name) => name.toLowerCase() === typed.join(' '))) return 'named';
  if (words.join(' ') === typed.join(' ')) return 'spelled-out';
  if (!isRisky) return typed.every((start) => words.some((word) => word.startsWith(start))) ? 'begun' : 'within';
  const isVerb = (start: string): boolean => words.some((word) => word.startsWith(start) && !OBJECTS.test(word));
  return typed.some((start) => start.length >= MIN_VERB_LETTERS && isVerb(start)) ? 'asked-for' : 'accidental';
}

/** Whether Enter alone may run it. */
export function mayLead(entry: PaletteEntry, query: string): boolean {
  return rankOf(entry, query) !== 'accidental';
}

/** Those that match, best first: a session by its very name, then what starts like the query. */
export function rankEntries<Entry extends PaletteEntry>(entries: Entry[], query: string): Entry[] {
  const matching = entries.filter(({ label, detail = '' }) => hasWords(`${label} ${detail}`, query));
  const ranked = Map.groupBy(matching, (entry) => rankOf(entry, query));
  return RANKS.flatMap((rank) => ranked.get(rank) ?? []);
}
