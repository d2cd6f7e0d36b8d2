import { defineConfig } from 'vite';
import solid from 'vite-plugin-solid';

/** The hub that `scripts/dev` runs. Host is passed on unchanged, or the hub's Origin check would refuse the page. */
const hub = { target: process.env.SIMPLEX_HUB_DEV_URL ?? 'http://127.0.0.1:8800', ws: true };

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
  },
  server: { host: '127.0.0.1', proxy: { '^/(trpc|api/|terminal/[^/.]+(\\?|$))': hub } },
});
