import { readFileSync } from 'node:fs';
import { isNode, LineCounter, parseDocument, type Scalar, visit } from 'yaml';
import type { z } from 'zod';
import { hiddenCause, misreadScalar } from '../../../protocol/characters.ts';
import { errorMessage } from '../../../protocol/text.ts';

export type YamlFile = {
  /** Throws for the first value that the schema refuses. */
  read<Schema extends z.ZodType>(schema: Schema): z.output<Schema>;
  /** An error that names the file, the line and the key. */
  problem(path: PropertyKey[], message: string): Error;
};

/** No message quotes the source, since a line of it may hold a key. */
export function parseYaml(name: string, text: string): YamlFile {
  const lineCounter = new LineCounter();
  const lines = text.replace(/\r\n?/g, '\n');
  const document = parseDocument(lines, { lineCounter, prettyErrors: false, merge: true });
  const located = (offset: number, message: string): Error =>
    new Error(`${name}:${lineCounter.linePos(offset).line}: ${message}`);
  const scalars: Scalar[] = [];
  visit(document, { Scalar: (_, node) => void scalars.push(node) });
  const misread = misreadScalar(lines, scalars);
  if (misread) throw located(misread.offset, misread.cause);
  const [broken] = document.errors;
  if (broken) {
    const cause = hiddenCause(lines.slice(...broken.pos));
    throw located(broken.pos[0], cause ?? `not valid YAML (${broken.code.toLowerCase().replaceAll('_', ' ')})`);
  }

  let value: unknown;
  try {
    value = document.toJS();
  } catch (error) {
    throw located(0, errorMessage(error));
  }

  const problem = (path: PropertyKey[], message: string): Error => {
    const nodes = path.map((_, index) => document.getIn(path.slice(0, index + 1), true));
    return located(nodes.findLast(isNode)?.range?.[0] ?? 0, `${path.join('.') || 'the file'} ${message}`);
  };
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
  return parseYaml(path, new TextDecoder().decode(bytes));
}
