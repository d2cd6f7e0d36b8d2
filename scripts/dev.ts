import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createServer } from 'vite';
import { panelUrlWithToken, readAddressFile } from '../src/hub/config/address-file.ts';
import { root } from './compile.ts';

const args = process.argv.slice(2);
const given = parseArgs({ args, strict: false, options: { 'data-dir': { type: 'string' } } }).values['data-dir'];
// Apart from the default data directory, so that half-written code never touches real sessions.
const dataDir = typeof given === 'string' ? given : join(root, 'release/out/dev-data');

const hub = Bun.spawn(
  ['bun', '--watch', '--no-clear-screen', 'src/cli/main.ts', '--listen', '127.0.0.1:0', '--data-dir', dataDir, ...args],
  { cwd: root, stdio: ['ignore', 'inherit', 'inherit'], onExit: (_, code) => process.exit(code ?? 0) },
);
for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => hub.kill());

let address = readAddressFile(dataDir);
while (address?.pid !== hub.pid) {
  await Bun.sleep(50);
  address = readAddressFile(dataDir);
}

// Host is passed on unchanged, or the hub's Origin check would refuse the page.
const proxy = { '^/(trpc|api/|terminal/[^/.]+(\\?|$))': { target: address.url, ws: true } };
const vite = await createServer({ root: join(root, 'panel'), server: { host: '127.0.0.1', proxy } });
await vite.listen();
console.log(`panel with hot reload: ${panelUrlWithToken({ ...address, panelUrl: vite.resolvedUrls?.local[0] ?? '' })}`);
