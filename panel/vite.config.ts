import { defineConfig, type Plugin } from 'vite';
import solid from 'vite-plugin-solid';

/** One classic script beside the page: its place gives it its scope, and not every browser lets it import. */
const serviceWorker: Plugin = {
  name: 'service-worker',
  async generateBundle() {
    const entrypoints = [`${import.meta.dirname}/push/service-worker.ts`];
    const { outputs } = await Bun.build({ entrypoints, format: 'iife', minify: true });
    for (const output of outputs) this.emitFile({ type: 'asset', fileName: 'sw.js', source: await output.text() });
  },
};

type ModuleGraph = { getModuleInfo(id: string): { importedIds: string[] } | null };

/** What the home page may load as it opens. */
const HOME_FILES = [
  'shell/HomePage.tsx',
  'overview/RowPrompt.tsx',
  'approvals/QuestionCard.tsx',
  'changes/summary/OverlapMark.tsx',
];

const closures = new Map<string, Set<string>>();

/** A file of the panel, and all that it imports at once. */
function closureOf(file: string, graph: ModuleGraph): Set<string> {
  const known = closures.get(file);
  if (known) return known;
  const ids = new Set([`${import.meta.dirname}/${file}`]);
  for (const id of ids) for (const next of graph.getModuleInfo(id)?.importedIds ?? []) ids.add(next);
  closures.set(file, ids);
  return ids;
}

/** A conversation comes in two files. Left alone, all that other pages share with it would each be one more. */
function chunkOf(id: string, graph: ModuleGraph): string | null {
  const isIn = (file: string): boolean => closureOf(file, graph).has(id);
  if (isIn('main.tsx')) return 'shell';
  if (!isIn('session-page/SessionPage.tsx')) return null;
  // One icon or control must not make a dialog, or another page, fetch the whole conversation.
  return /lucide-solid|\/panel\/ui\//.test(id) || HOME_FILES.some(isIn) ? 'shell' : 'conversation';
}

/** Each icon's shapes carry random keys that only React needs, and that do not compress. */
const iconsWithoutKeys: Plugin = {
  name: 'icons-without-keys',
  enforce: 'pre',
  transform: {
    filter: { id: /lucide-solid\/.*\/icons\// },
    handler: (code) => code.replace(/,\s*key: "\w+"/g, ''),
  },
};

export default defineConfig({
  // The hub may sit under a proxy's sub-path.
  base: './',
  plugins: [iconsWithoutKeys, solid(), serviceWorker],
  build: {
    // The Content-Security-Policy allows no inline script and no data: font.
    assetsInlineLimit: 0,
    // A list of what each lazy file imports would cost the first load more than it saves later ones.
    modulePreload: {
      polyfill: false,
      resolveDependencies: (_, files, { hostType }) => (hostType === 'html' ? files : []),
    },
    // The first versions with light-dark(), which the tokens are written in.
    target: ['chrome123', 'firefox121', 'safari17.5'],
    reportCompressedSize: false,
    rolldownOptions: {
      checks: { bundlerTimings: false },
      output: { codeSplitting: { includeDependenciesRecursively: false, groups: [{ name: chunkOf }] } },
    },
  },
});
