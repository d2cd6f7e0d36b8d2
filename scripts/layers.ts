/** Which folder may import which. */
import { posix } from 'node:path';

/** From the ground up. A folder of the hub imports only those before it, and a new one must be given its place. */
const HUB_LAYERS = [
  ...['http', 'store', 'sessions'],
  ...['config', 'launch', 'link'],
  ...[
    'access',
    'approvals',
    'runs',
    'checkouts',
    'landing',
    'claims',
    'plans',
    'terminal',
    'delegation',
    'search',
    'notify',
    'export',
    'import',
  ],
  ...['backup', 'lifecycle', 'tasks', 'tries', 'routes', 'wiring'],
];

/** What each part may import besides itself. The first part that holds a file is the file's. */
const PARTS: [part: string, may: string[]][] = [
  ['protocol', ['package.json']],
  ['src/system', ['protocol']],
  ['src/install', ['protocol', 'src/system']],
  ['src/mock', ['protocol', 'src/system']],
  ['src/model-api', ['protocol']],
  ['src/agents', ['protocol', 'src/system']],
  ['src/worker', ['protocol', 'src/system', 'src/model-api', 'src/agents']],
  ['src/hub', ['protocol', 'src/system', 'src/mock', 'src/model-api', 'src/agents', 'src/worker/settings/schema.ts']],
  ['router/client', ['protocol', 'router/app.ts']],
  ['router', ['protocol', 'src/system', 'src/agents', 'src/hub']],
  ['src/cli', ['protocol', 'src', 'router']],
  ['panel', ['protocol', 'router/client/core.ts']],
];

/** Static and dynamic imports, of types and styles too. */
const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*['"](\.{1,2}\/[^'"]+)['"]/g;

export type Import = { from: string; to: string };

export function importsOf(path: string, source: string): Import[] {
  const names = [...source.matchAll(RELATIVE_IMPORT)].map(([, name = '']) => name);
  return names.map((name) => ({ from: path, to: posix.join(posix.dirname(path), name) }));
}

function isIn(path: string, place: string): boolean {
  return path === place || path.startsWith(`${place}/`);
}

function hubLayerOf(path: string): number {
  return HUB_LAYERS.findIndex((layer) => isIn(path, `src/hub/${layer}`));
}

function directionFault({ from, to }: Import): string | undefined {
  const [part, may] = PARTS.find(([place]) => isIn(from, place)) ?? [];
  if (!part || !may) return `${from} is in no part that scripts/layers.ts knows`;
  if (![part, ...may].some((place) => isIn(to, place))) return `${from} imports ${to}, but ${part} may not`;
  if (part !== 'src/hub') return undefined;
  if (hubLayerOf(from) < 0) return `${from} is in no layer that scripts/layers.ts knows`;
  return hubLayerOf(to) > hubLayerOf(from) ? `${from} imports ${to}, which lies above it` : undefined;
}

/**
 * The two folders that an import joins: the siblings under the deepest folder that holds both files. A folder's own
 * files count as one more sibling, named `folder/*`.
 */
function foldersJoinedBy({ from, to }: Import): [string, string] {
  const [source, target] = [posix.dirname(from).split('/'), posix.dirname(to).split('/')];
  let shared = 0;
  while (shared < source.length && source[shared] === target[shared]) shared++;
  const name = (folders: string[]): string => [...folders.slice(0, shared), folders[shared] ?? '*'].join('/');
  return [name(source), name(target)];
}

function cycleFaults(imports: Import[]): string[] {
  const edges = new Map<string, Map<string, Import>>();
  // The commands alone join src/ and router/, and PARTS keeps that from becoming a cycle.
  for (const each of imports.filter(({ from, to }) => from.split('/')[0] === to.split('/')[0])) {
    const [source, target] = foldersJoinedBy(each);
    if (source !== target) edges.set(source, (edges.get(source) ?? new Map()).set(target, each));
  }
  const faults: string[] = [];
  const finished = new Set<string>();
  const visit = (folder: string, trail: { folder: string; by: Import }[]): void => {
    const start = trail.findIndex((step) => step.folder === folder);
    if (start >= 0) {
      const steps = trail.slice(start).map(({ by }) => `\n  ${by.from} imports ${by.to}`);
      faults.push(`a cycle leads back to ${folder}:${steps.join('')}`);
    } else if (!finished.has(folder)) {
      for (const [next, by] of edges.get(folder) ?? []) visit(next, [...trail, { folder, by }]);
      finished.add(folder);
    }
  };
  for (const folder of edges.keys()) visit(folder, []);
  return faults;
}

export function layerFaults(imports: Import[]): string[] {
  return [...imports.flatMap((each) => directionFault(each) ?? []), ...cycleFaults(imports)];
}
