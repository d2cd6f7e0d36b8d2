import { readFileSync } from 'node:fs';
import type { z } from 'zod';
import { errorMessage } from '../../../protocol/text.ts';
import { decodeText } from '../../system/files.ts';
import { readYamlSource } from '../../system/yaml-source.ts';

export type YamlFile = {
  /** Throws for the first value that the schema refuses. */
  read<Schema extends z.ZodType>(schema: Schema): z.output<Schema>;
  /** An error that names the file, the line and the key. */
  problem(path: PropertyKey[], message: string): Error;
};

/** No message quotes the source, since a line of it may hold a key. */
export function parseYaml(name: string, text: string): YamlFile {
  const lines = text.replace(/\r\n?/g, '\n');
  const located = (offset: number, message: string): Error =>
    new Error(`${name}:${lines.slice(0, offset).split('\n').length}: ${message}`);
  const reading = readYamlSource(lines);
  if (reading.fault) throw located(reading.fault.offset, reading.fault.cause);

  const { value, offsetOf } = reading;
  const problem = (path: PropertyKey[], message: string): Error =>
    located(offsetOf(path), `${path.join('.') || 'the file'} ${message}`);
  return {
    problem,
    read(schema) {
      const result = schema.safeParse(value, { error: describeIssue });
      if (result.success) return result.data;
      const [issue] = result.error.issues;
      throw problem(issue?.path ?? [], issue?.message ?? 'is invalid');
    },
  };
}

const TYPE_WORDS: Record<string, string> = {
  object: 'a mapping',
  record: 'a mapping',
  array: 'a list',
  int: 'a whole number',
  boolean: 'true or false',
};

function describeIssue(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case 'invalid_type':
      if (issue.input === undefined) return 'is required';
      return `must be ${TYPE_WORDS[issue.expected] ?? `a ${issue.expected}`}${issue.input === null ? ', not empty' : ''}`;
    case 'invalid_value':
      return `must be one of: ${issue.values.join(', ')}`;
    case 'too_small':
      return issue.origin === 'string' || issue.origin === 'array'
        ? 'must not be empty'
        : `must be at least ${issue.minimum}`;
    case 'too_big':
      return `must be at most ${issue.maximum}`;
    default:
      return 'is invalid';
  }
}

export function readYaml(path: string): YamlFile {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw new Error(`cannot read ${path}: ${errorMessage(error)}`);
  }
  return parseYaml(path, decodeText(path, bytes));
}
