import { type Document, isAlias, isCollection, isNode, isScalar, type Range, visit } from 'yaml';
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

/** Where the value's own characters are, if it is written out in one place that nothing else refers to. */
function rangeInPlace(document: Document, [path, value]: YamlChange): Range | null {
  const nodes = prefixesOf(path).map((prefix) => document.getIn(prefix, true));
  const leaf = nodes.at(-1);
  if (typeof value === 'object') return null;
  if (!isScalar(leaf) || !leaf.range || !leaf.source || leaf.type?.startsWith('BLOCK')) return null;
  return nodes.some((node) => isNode(node) && node.anchor) ? null : leaf.range;
}

/** Gives every step of the path a node of its own first, so that the change reaches no other key. */
function editTree(document: Document, [path, value]: YamlChange): string {
  const copyOf = (plain: unknown) => document.createNode(plain, { aliasDuplicateObjects: false });
  const before: unknown = document.toJS();
  for (const prefix of prefixesOf(path)) {
    const node = document.getIn(prefix, true);
    const isOwn = isNode(node) && !isAlias(node);
    const isEmptySection = isScalar(node) && node.value === null && prefix.length < path.length;
    if (isOwn) {
      visit(document, {
        Alias: (_, alias) => (alias.resolve(document) === node ? copyOf(node.toJS(document)) : undefined),
      });
    }
    if (!isOwn || isEmptySection) {
      const own = copyOf(valueAt(before, prefix) ?? {});
      if (isNode(node)) Object.assign(own, { comment: node.comment, commentBefore: node.commentBefore });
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

/** Parsing is the cost, so one reading serves each run of changes that can be made in separate places. */
function withChanges(text: string, changes: YamlChange[]): string {
  if (changes.length === 0) return text;
  const document = yamlDocumentOf(text);
  const plain: unknown = document.toJS();
  const edits: { path: Path; range: Range; value: unknown }[] = [];
  const spliced = (): string =>
    edits
      .toSorted((a, b) => b.range[0] - a.range[0])
      .reduce((all, { range, value }) => all.slice(0, range[0]) + JSON.stringify(value) + all.slice(range[1]), text);
  for (const [index, change] of changes.entries()) {
    const [path, value] = change;
    const isApart = !edits.some((edit) => edit.path.every((key, at) => at >= path.length || key === path[at]));
    if (isApart && holdsValue(plain, change)) continue;
    const range = isApart ? rangeInPlace(document, change) : null;
    if (range) edits.push({ path, range, value });
    else if (edits.length > 0) return withChanges(spliced(), changes.slice(index));
    else return withChanges(editTree(document, change), changes.slice(index + 1));
  }
  return spliced();
}

/**
 * Sets values in valid YAML and changes the meaning of nothing else. Comments stay. So does every other character,
 * unless a key is added or removed, holds a list or mapping, or is shared through an anchor,
 * which lays the file out anew.
 */
export function setYamlValues(source: string, changes: YamlChange[]): string {
  const lines = source.replace(/\r\n?/g, '\n');
  const edited = withChanges(lines, changes);
  if (edited === lines) return source;
  return edited.replaceAll('\n', ['\r\n', '\n', '\r'].find((end) => source.includes(end)) ?? '\n');
}
