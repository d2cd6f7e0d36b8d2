/** The one reader of YAML, so that the hub and the worker take a file to mean the same. */
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  type Node,
  parseDocument,
  type ScalarTag,
  type Tags,
} from 'yaml';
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
      keyOffsetOf(path: readonly PropertyKey[]): number;
    };

/** The parser searches the file for each one's anchor. */
const MAX_ALIASES = 100;
/** A `{{marker}}` without quotes is one, and has a better message later. */
const MAX_COLLECTION_KEYS = 8;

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
    // Its own search compares each key with every other.
    uniqueKeys: false,
    customTags: keepingDigits,
  });
}

/** In the order of the text. The library's own walk copies the path at every node, which deep nesting makes slow. */
function nodesOf({ contents }: Document): Node[] {
  const nodes: Node[] = [];
  for (const pending: unknown[] = [contents]; pending.length > 0; ) {
    const next = pending.pop();
    if (isNode(next)) nodes.push(next);
    if (isPair(next)) pending.push(next.value, next.key);
    if (isCollection(next)) for (const item of next.items.toReversed()) pending.push(item);
  }
  return nodes;
}

function repeatedKey(nodes: Node[]): YamlFault | undefined {
  for (const { items } of nodes.filter((node) => isMap(node))) {
    const seen = new Set<unknown>();
    for (const { value, range } of items.map(({ key }) => key).filter(isScalar)) {
      const detail = `key "${String(value)}" is given twice`;
      if (seen.has(value)) return { offset: range?.[0] ?? 0, cause: 'not valid YAML (duplicate key)', detail };
      seen.add(value);
    }
  }
  return undefined;
}

/** Such a key is written out as text, and each level of keys within keys doubles that work. */
function nestedKeyFault(nodes: Node[]): YamlFault | undefined {
  const keys = nodes
    .filter((node) => isCollection(node))
    .flatMap(({ items }): unknown[] => items)
    .filter(isPair);
  const excess = keys.map(({ key }) => key).filter((key) => isCollection(key))[MAX_COLLECTION_KEYS];
  return excess && { offset: excess.range?.[0] ?? 0, cause: 'a list or mapping stands where a key is needed' };
}

function aliasFault(nodes: Node[]): YamlFault | undefined {
  const anchors = new Set<string | undefined>();
  let aliases = 0;
  for (const node of nodes) {
    const offset = node.range?.[0] ?? 0;
    if (/[\s\p{Cc}]/u.test(node.anchor ?? ''))
      return { offset, cause: "an anchor's name holds an invisible character" };
    if (!isAlias(node)) anchors.add(node.anchor);
    else if (!anchors.has(node.source)) return { offset, cause: `no anchor &${node.source} comes before this alias` };
    else if (++aliases > MAX_ALIASES) return { offset, cause: `the file has more than ${MAX_ALIASES} aliases` };
  }
  return undefined;
}

function syntaxFault(text: string, document: Document): YamlFault | undefined {
  const nodes = nodesOf(document);
  const misread = misreadScalar(
    text,
    nodes.filter((node) => isScalar(node)),
  );
  const [error] = document.errors;
  if (misread || !error) return misread ?? repeatedKey(nodes) ?? nestedKeyFault(nodes) ?? aliasFault(nodes);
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
    return { fault: { offset: 0, cause: errorMessage(error) } };
  }
  if (isTooDeep(value)) return { fault: { offset: 0, cause: 'the file is nested too deeply, or contains itself' } };
  const offsetOf = (path: readonly PropertyKey[]): number => {
    const node = document.getIn(path, true);
    if (isNode(node) && node.range) return node.range[0];
    return path.length === 0 ? 0 : offsetOf(path.slice(0, -1));
  };
  const keyOffsetOf = (path: readonly PropertyKey[]): number => {
    const parent = document.getIn(path.slice(0, -1), true);
    const keys = isMap(parent) ? parent.items.map(({ key }) => key).filter(isScalar) : [];
    return keys.find((key) => String(key.value) === path.at(-1))?.range?.[0] ?? offsetOf(path);
  };
  return { fault: null, value, offsetOf, keyOffsetOf };
}
