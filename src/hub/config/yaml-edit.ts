import { type Document, isAlias, isCollection, isNode, isScalar, visit } from 'yaml';
import { asArray, asObject } from '../../../protocol/json.ts';
import { yamlDocumentOf } from '../../system/yaml-source.ts';
import type { Path } from './problems.ts';

/** The value is anything that JSON can hold. `null` removes the key. */
export type YamlChange = [path: Path, value: unknown];

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, key) => (typeof key === 'number' ? asArray(value)[key] : asObject(value)[key]), root);
}

export function holdsValue(root: unknown, [path, value]: YamlChange): boolean {
  return Bun.deepEquals(valueAt(root, path) ?? null, value);
}

function prefixesOf(path: Path): Path[] {
  return path.map((_, at) => path.slice(0, at + 1));
}

/** Replaces the value's own characters, if it is written out in one place that nothing else refers to. */
function editInPlace(text: string, document: Document, [path, value]: YamlChange): string | null {
  const nodes = prefixesOf(path).map((prefix) => document.getIn(prefix, true));
  const leaf = nodes.at(-1);
  if (typeof value === 'object') return null;
  if (!isScalar(leaf) || !leaf.range || !leaf.source || leaf.type?.startsWith('BLOCK')) return null;
  if (nodes.some((node) => isNode(node) && node.anchor)) return null;
  return text.slice(0, leaf.range[0]) + JSON.stringify(value) + text.slice(leaf.range[1]);
}

/** Gives every step of the path a node of its own first, so that the change reaches no other key. */
function editTree(document: Document, [path, value]: YamlChange): string {
  const copyOf = (plain: unknown) => document.createNode(plain, { aliasDuplicateObjects: false });
  const before: unknown = document.toJS();
  for (const prefix of prefixesOf(path)) {
    const node = document.getIn(prefix, true);
    if (isNode(node) && !isAlias(node)) {
      visit(document, {
        Alias: (_, alias) => (alias.resolve(document) === node ? copyOf(node.toJS(document)) : undefined),
      });
    } else {
      const own = copyOf(valueAt(before, prefix) ?? {});
      if (isAlias(node)) Object.assign(own, { comment: node.comment, commentBefore: node.commentBefore });
      document.setIn(prefix, own);
    }
  }
  const old = document.getIn(path, true);
  const comments = isNode(old) && { comment: old.comment, commentBefore: old.commentBefore };
  if (value === null) document.deleteIn(path);
  else document.setIn(path, Object.assign(copyOf(value), comments));
  // New text is quoted, since parsers disagree on a bare URL inside braces. A file written as JSON stays JSON.
  const defaultKeyType = isCollection(document.contents) && document.contents.flow ? 'QUOTE_DOUBLE' : 'PLAIN';
  return document.toString({
    lineWidth: 0,
    flowCollectionPadding: false,
    defaultStringType: 'QUOTE_DOUBLE',
    defaultKeyType,
  });
}

/**
 * Sets values in valid YAML and changes the meaning of nothing else. Comments stay. So does every other character,
 * unless a key is added or removed, holds a list or mapping, or is shared through an anchor,
 * which lays the file out anew.
 */
export function setYamlValues(source: string, changes: YamlChange[]): string {
  const lines = source.replace(/\r\n?/g, '\n');
  const edited = changes.reduce((text, change) => {
    const document = yamlDocumentOf(text);
    if (holdsValue(document.toJS(), change)) return text;
    return editInPlace(text, document, change) ?? editTree(document, change);
  }, lines);
  if (edited === lines) return source;
  return edited.replaceAll('\n', ['\r\n', '\n', '\r'].find((end) => source.includes(end)) ?? '\n');
}
