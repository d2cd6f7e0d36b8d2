import { closest, distance } from 'fastest-levenshtein';
import { z } from 'zod';
import type { Problem } from '../../../protocol/launch-config.ts';
import { HubError } from '../../system/errors.ts';

export const MAX_CONFIG_BYTES = 1024 * 1024;

/** Finding each one's line takes a pass over the file. */
export const MAX_PROBLEMS = 100;
const MAX_NAMED_CHOICES = 40;
const MAX_COMPARED_LENGTH = 100;

export type Path = (string | number)[];
export type Checked<Value> = { value: Value; problems: [] } | { value?: undefined; problems: Problem[] };

export function problemAt(text: string, offset: number, message: string): Problem {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1, message };
}

/** Names the file and the place of its first few problems. */
export function describeProblems(file: string, problems: Problem[]): string {
  return problems
    .slice(0, 3)
    .map(({ line, column, message }) => `${file}:${line}:${column}: ${message}`)
    .join('; ');
}

export function valueOrThrow<Value>(file: string, checked: Checked<Value>): Value {
  if (checked.value !== undefined) return checked.value;
  throw new HubError('invalid_configuration', describeProblems(file, checked.problems));
}

function keysAt(schema: z.core.$ZodType, path: Path): string[] {
  if (schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault || schema instanceof z.ZodOptional) {
    return keysAt(schema.unwrap(), path);
  }
  const [head, ...rest] = path;
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, rest);
  if (schema instanceof z.ZodArray) return keysAt(schema.element, rest);
  if (!(schema instanceof z.ZodObject)) return [];
  return head === undefined ? Object.keys(schema.shape) : keysAt(schema.shape[head], rest);
}

/** The one of `names` that `given` could be a slip for, if any. */
export function nearestName(given: string, names: string[]): string | undefined {
  const typed = given.slice(0, MAX_COMPARED_LENGTH).toLowerCase();
  const nearest = names.length > 0 ? closest(typed, names) : undefined;
  return nearest && distance(typed, nearest) <= Math.max(2, nearest.length / 3) ? nearest : undefined;
}

export function didYouMean(name: string | undefined): string {
  return name === undefined ? '' : `; did you mean "${name}"?`;
}

/** Early example files of the original hub have these. No other key is meant by them. */
const DROPPED = new Map([
  ['worker.promptsDir', 'a worker finds its prompts in its own installation'],
  ['launcher.config', "the hub always writes the worker's configuration"],
]);

function unknownKey(path: Path, key: string, known: string[]): string {
  const name = [...path, key].join('.');
  const reason = DROPPED.get(name);
  if (reason) return `${name} is not supported, since ${reason}; remove it`;
  const meant = known.length > 0 ? [...path, closest(key, known)].join('.') : undefined;
  return `unknown key "${name}"${didYouMean(meant)}`;
}

/** What a slip of the hand turns into text. */
const TYPED: Record<string, string> = { number: 'a number', int: 'a whole number', boolean: 'true or false' };

/** Words a schema's issues for the person who wrote the file, suggesting the nearest valid name. */
export function explain(schema: z.ZodType, issues: z.core.$ZodIssue[]): { path: Path; message: string }[] {
  return issues.slice(0, MAX_PROBLEMS).flatMap((issue) => {
    const path = issue.path as Path;
    if (issue.code === 'unrecognized_keys') {
      const known = keysAt(schema, path);
      return issue.keys.slice(0, MAX_PROBLEMS).map((key) => ({
        path: [...path, key],
        message: unknownKey(path, key, known),
      }));
    }
    const name = path.join('.') || 'the file';
    if (issue.code === 'invalid_value' && typeof issue.input === 'string') {
      return [{ path, message: notOneOf(name, issue.input, issue.values.map(String)) }];
    }
    if (issue.code === 'invalid_type' && typeof issue.input === 'string' && Object.hasOwn(TYPED, issue.expected)) {
      const meant = issue.expected === 'boolean' ? nearestName(issue.input, ['true', 'false']) : undefined;
      const hint = meant === issue.input || /^\d+$/.test(issue.input) ? '; leave the quotes out' : didYouMean(meant);
      return [{ path, message: `${name} must be ${TYPED[issue.expected]}, not "${issue.input.slice(0, 40)}"${hint}` }];
    }
    if (issue.code === 'invalid_type' && issue.message.endsWith('received undefined')) {
      return [{ path, message: `${name} is missing` }];
    }
    return [{ path, message: `${name}: ${issue.message.replace(/^Invalid input: /, '')}` }];
  });
}

export function notOneOf(name: string, given: string, choices: string[]): string {
  const hint = choices.length > 1 ? `; did you mean "${closest(given.toLowerCase(), choices)}"?` : '';
  return `${name} "${given}" is not one of: ${choices.slice(0, MAX_NAMED_CHOICES).join(', ')}${hint}`;
}
