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

export default defineConfig({
  // The hub may sit under a proxy's sub-path.
  base: './',
  plugins: [solid(), serviceWorker],
  build: {
    // The Content-Security-Policy allows no inline script and no data: font.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    // The first versions with light-dark(), which the tokens are written in.
    target: ['chrome123', 'firefox121', 'safari17.5'],
    reportCompressedSize: false,
    rolldownOptions: { checks: { bundlerTimings: false } },
  },
});
