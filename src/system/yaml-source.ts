/** The one reader of YAML, so that the hub and the worker take a file to mean the same. */
import { type Document, isNode, parseDocument, type Scalar, type ScalarTag, type Tags, visit } from 'yaml';
import { hiddenCause, misreadScalar } from '../../protocol/characters.ts';
import { isTooDeep } from '../../protocol/json.ts';
import { errorMessage } from '../../protocol/text.ts';

/** `cause` never quotes the source, since a line of it may hold a key. The parser's own `detail` may. */
export type YamlFault = { offset: number; cause: string; detail?: string };

export type YamlReading =
  | { fault: YamlFault }
  | {
      fault: null;
      value: unknown;
      /** Where the value stands, or else the nearest that would contain it. */
      offsetOf(path: readonly PropertyKey[]): number;
    };

/** Writes a number back as it was typed. Through a double, a 64-bit seed would be rounded and 0644 become 644. */
function keepingDigits(tags: Tags): Tags {
  return tags.map((tag) => {
    if (typeof tag === 'string' || tag.collection || !/:(int|float)$/.test(tag.tag)) return tag;
    const stringify: ScalarTag['stringify'] = ({ source, value }) => source ?? String(value);
    return { ...tag, stringify };
  });
}

/** The parser knows no lone CR. Replacing it keeps every offset. */
export function yamlDocumentOf(text: string): Document {
  return parseDocument(text.replace(/\r(?!\n)/g, '\n'), {
    prettyErrors: false,
    logLevel: 'error',
    merge: true,
    customTags: keepingDigits,
  });
}

function unresolvedAliasAt(document: Document): number {
  let offset = 0;
  visit(document, {
    Alias(_, alias) {
      if (!offset && !alias.resolve(document)) offset = alias.range?.[0] ?? 0;
    },
  });
  return offset;
}

function syntaxFault(text: string, document: Document): YamlFault | undefined {
  const scalars: Scalar[] = [];
  visit(document, { Scalar: (_, node) => void scalars.push(node) });
  const misread = misreadScalar(text, scalars);
  const [error] = document.errors;
  if (misread || !error) return misread;
  const [offset] = error.pos;
  const hidden = hiddenCause(text.slice(...error.pos));
  if (hidden) return { offset, cause: hidden };
  return { offset, cause: `not valid YAML (${error.code.toLowerCase().replaceAll('_', ' ')})`, detail: error.message };
}

export function readYamlSource(text: string): YamlReading {
  const document = yamlDocumentOf(text);
  const fault = syntaxFault(text, document);
  if (fault) return { fault };
  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: 100 });
  } catch (error) {
    return { fault: { offset: unresolvedAliasAt(document), cause: errorMessage(error) } };
  }
  if (isTooDeep(value)) return { fault: { offset: 0, cause: 'the file is nested too deeply, or contains itself' } };
  const offsetOf = (path: readonly PropertyKey[]): number => {
    const node = document.getIn(path, true);
    if (isNode(node) && node.range) return node.range[0];
    return path.length === 0 ? 0 : offsetOf(path.slice(0, -1));
  };
  return { fault: null, value, offsetOf };
}
