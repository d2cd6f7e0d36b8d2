import {
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import type { z } from 'zod';
import { hiddenCause } from '../../../protocol/characters.ts';
import { MAX_JSON_DEPTH } from '../../../protocol/json.ts';
import type { Problem } from '../../../protocol/launch-config.ts';
import { type Checked, explain, MAX_PROBLEMS, type Path, problemAt } from './problems.ts';

function offsetOf(root: Node | undefined, path: Path): number {
  const node = root && findNodeAtLocation(root, path);
  if (node) return node.parent?.type === 'property' ? node.parent.offset : node.offset;
  return path.length === 0 ? 0 : offsetOf(root, path.slice(0, -1));
}

/** Which of two values for one key was meant cannot be known. */
function* repeatedKeys(text: string, node: Node): Generator<Problem> {
  const seen = new Set<unknown>();
  for (const child of node.children ?? []) {
    const key: unknown = child.type === 'property' ? child.children?.[0]?.value : undefined;
    if (key !== undefined && seen.has(key)) yield problemAt(text, child.offset, `key "${key}" is given twice`);
    else yield* repeatedKeys(text, child);
    seen.add(key);
  }
}

function describeError(text: string, { error, offset, length }: ParseError): string {
  const name = printParseErrorCode(error);
  if (name !== 'InvalidSymbol') return name.replace(/(?<=.)[A-Z]/g, ' $&').toLowerCase();
  return hiddenCause(text.slice(offset, offset + length)) ?? 'this is not JSON; keys and text need double quotes';
}

/** The parser recurses, so it must not be given more levels than a stack holds. */
function offsetOfExcessNesting(text: string): number | null {
  const scanner = createScanner(text, true);
  for (let depth = 0; scanner.getPosition() < text.length; ) {
    scanner.scan();
    const first = text[scanner.getTokenOffset()];
    if (first === '}' || first === ']') depth = Math.max(0, depth - 1);
    else if ((first === '{' || first === '[') && ++depth > 2 * MAX_JSON_DEPTH) return scanner.getTokenOffset();
  }
  return null;
}

/** Reads JSON with comments and trailing commas against a schema. A file with nothing in it is an empty object. */
export function checkJsonc<Value>(source: string, schema: z.ZodType<Value>): Checked<Value> {
  const text = source.replace(/^\uFEFF/, '');
  const tooDeepAt = offsetOfExcessNesting(text);
  if (tooDeepAt !== null) return { problems: [problemAt(text, tooDeepAt, 'the file is nested too deeply')] };
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) return { problems: [problemAt(text, error.offset, describeError(text, error))] };
  const repeated = root ? [...repeatedKeys(text, root).take(MAX_PROBLEMS)] : [];
  if (repeated.length > 0) return { problems: repeated };
  const parsed = schema.safeParse(root ? getNodeValue(root) : {}, { reportInput: true });
  if (parsed.success) return { value: parsed.data, problems: [] };
  const issues = explain(schema, parsed.error.issues);
  return { problems: issues.map(({ path, message }) => problemAt(text, offsetOf(root, path), message)) };
}
