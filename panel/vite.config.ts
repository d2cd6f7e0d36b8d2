import { defineConfig } from 'vite';
import solid from 'vite-plugin-solid';

export default defineConfig({
  // The hub may sit under a proxy's sub-path.
  base: './',
  plugins: [solid()],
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
