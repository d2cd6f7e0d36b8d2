/** Rules with a `pathPrefix`. A deny rule errs towards matching, and an allow rule away from it. */

import { posix } from 'node:path';
import type { NewRule } from '../../../protocol/approvals.ts';
import { isRuleFor, pathsNamedBy, type ToolKind, toolNamed } from '../../../protocol/tools.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { meaningsOf, rootsOf, type Site, spellingsOf } from './site.ts';

/** An allowance for edits is none for these, unless it names them. */
const DESTROYING = ['delete', 'move'];

export const kindOf = (tool: string): ToolKind | undefined => toolNamed(tool)?.kind;

/** Some disks ignore case and the composition of accents. */
const folded = (path: string): string => path.normalize('NFC').toLowerCase();

/** A rule for a path takes in every tool of its kind. An edit shows what a file holds, so it counts as reading it. */
export function reachesTool({ effect, tool, pathPrefix }: NewRule, name: string): boolean {
  if (isRuleFor(tool, name)) return true;
  // Nobody who forbids writing files means to allow deleting them.
  if (pathPrefix === undefined) return effect === 'deny' && DESTROYING.includes(name) && isRuleFor(tool, 'edit');
  if (effect === 'deny') return kindOf(name) === kindOf(tool) || kindOf(name) === 'edit';
  return kindOf(name) === kindOf(tool) && !DESTROYING.includes(name) && !DESTROYING.includes(tool);
}

function placesOf(prefix: string, site: Site): string[] {
  return posix.isAbsolute(prefix) ? [prefix] : rootsOf(site).map((root) => posix.resolve(root, prefix));
}

/** What a file tool would touch. Without a `path`, listings and searches start where the worker stands. */
export function pathsTouchedBy(call: Call): string[] {
  const named = pathsNamedBy(call);
  return named.length === 0 && ['list_files', 'search_text', 'search'].includes(call.name) ? ['.'] : named;
}

/** How paths stand to a denied one: one is `inside` it, one is a folder `around` it, or neither. */
export function denialOf(prefix: string, site: Site, given: string[]): 'inside' | 'around' | 'apart' {
  const places = placesOf(prefix, site).flatMap(spellingsOf).map(folded);
  const real = site.facts?.paths.map((fact) => fact.real) ?? [];
  const paths = [...given.flatMap((each) => meaningsOf(site, each)), ...real].map(folded);
  if (paths.some((path) => places.some((place) => liesWithin(place, path)))) return 'inside';
  return paths.some((path) => places.some((place) => liesWithin(path, place))) ? 'around' : 'apart';
}

/** A path by which a task that has a checkout would edit the user's own files instead. */
export function editOfMainCheckout(call: Call, site: Site): string | undefined {
  const { checkout, facts } = site;
  if (checkout === null || kindOf(call.name) !== 'edit') return undefined;
  const paths = [
    ...pathsNamedBy(call).flatMap((each) => meaningsOf(site, each)),
    ...(facts?.paths.map(({ real }) => real) ?? []),
  ];
  return paths.find((path) => liesWithin(folded(checkout.repository), folded(path)));
}

/** Every path must really lie under the prefix: a link that leads out of it is not covered. */
export function allowsPaths(prefix: string, site: Site, given: string[]): boolean {
  const { facts } = site;
  const isUnclear = facts ? facts.incomplete : given.some((path) => /^~|(^|\/)\.\.(\/|$)/.test(path));
  const paths = facts ? facts.paths.map(({ real }) => real) : given.flatMap((each) => meaningsOf(site, each));
  const places = placesOf(prefix, site);
  return !isUnclear && paths.length > 0 && paths.every((path) => places.some((place) => liesWithin(place, path)));
}

/** Whether a shell pattern for one name may stand for this name. */
export function mayExpandTo(pattern: string, name: string): boolean {
  // Braces are no part of a shell's patterns, and matching many of them takes very long.
  const isPattern = /[*?[]/.test(pattern) && !pattern.includes('{') && pattern.length <= 255;
  return isPattern && pattern.startsWith('.') === name.startsWith('.') && new Bun.Glob(pattern).match(name);
}

/** A command may change directory first, so the denied path's last name counts wherever it stands in a word. */
export function wordsName(prefix: string, words: string[], { byPattern }: { byPattern: boolean }): boolean {
  const name = folded(posix.basename(prefix));
  const isIt = (part: string): boolean => part === name || (byPattern && mayExpandTo(part, name));
  return (
    prefix === '.' ||
    words.some((word) =>
      folded(word)
        .split(/[/=:@]/)
        .some(isIt),
    )
  );
}
