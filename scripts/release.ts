import { createHash } from 'node:crypto';
import { copyFileSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { $ } from 'bun';
import { Command, Option } from 'commander';
import { create } from 'tar';
import { shellQuote } from '../protocol/shell-quoting.ts';
import { VERSION } from '../protocol/version.ts';
import { buildPanel, codeKindFor, compile, root } from './compile.ts';
import { thirdPartyNotices } from './release-notices.ts';
import { findSigner } from './release-signing.ts';

/** Each target, and the npm package that holds Bun for it. */
const RUNTIMES = {
  'linux-x64': '@oven/bun-linux-x64',
  'linux-arm64': '@oven/bun-linux-aarch64',
  'darwin-x64': '@oven/bun-darwin-x64',
  'darwin-arm64': '@oven/bun-darwin-aarch64',
};
type Target = keyof typeof RUNTIMES;

const TARGETS = Object.keys(RUNTIMES);
const { target, out, url } = new Command('scripts/release')
  .addOption(new Option('--target <name...>', 'what to build').choices(TARGETS).default(TARGETS))
  .option('--out <dir>', 'where to write', join(root, 'release/out', `v${VERSION}`))
  .option('--url <url>', 'the folder that the files will be served from, which becomes the default of install.sh', '')
  .parse()
  .opts<{ target: Target[]; out: string; url: string }>();

// Bun signs what it compiles for Apple silicon. For Intel it leaves the bare runtime's signature, which no longer fits.
const sign = target.includes('darwin-x64') ? await findSigner() : null;

/** Installing from our lockfile gives the pinned Bun and ripgrep for every platform, checked against the recorded hashes. */
async function fetchRuntimes(into: string): Promise<void> {
  for (const name of ['package.json', 'bun.lock', 'bunfig.toml']) copyFileSync(join(root, name), join(into, name));
  const platforms = target.flatMap((name) => name.split('-').map((part, at) => `--${at ? 'cpu' : 'os'}=${part}`));
  await $`bun install --frozen-lockfile --production --ignore-scripts ${platforms}`.cwd(into).quiet();
}

/** Returns the archive's line of SHA256SUMS. */
async function buildArchive(name: Target, scratch: string, notices: string): Promise<string> {
  const folder = `simplex-hub-v${VERSION}-${name}`;
  const tree = join(scratch, folder);
  const runtime = join(scratch, 'node_modules', RUNTIMES[name], 'bin/bun');
  const code = codeKindFor(name);
  await compile({
    code,
    outfile: join(tree, 'simplex-hub'),
    flags: code === 'machine' ? [] : [`--target=bun-${name}`, `--compile-executable-path=${runtime}`],
    ripgrep: join(scratch, `node_modules/@vscode/ripgrep-${name}/bin/rg`),
  });
  if (name === 'darwin-x64') await sign?.(join(tree, 'simplex-hub'));
  for (const path of ['LICENSE', 'docs', 'hub.config.example.jsonc', 'hub.config.docker-worker.jsonc'])
    cpSync(join(root, path), join(tree, path), { recursive: true });
  for (const file of ['simplex-hub.service', 'Dockerfile', 'compose.yaml', 'nginx.conf']) {
    copyFileSync(join(root, 'release', file), join(tree, file));
  }
  cpSync(join(root, 'release/kubernetes'), join(tree, 'kubernetes'), { recursive: true });
  writeFileSync(join(tree, 'THIRD-PARTY-NOTICES.txt'), notices);

  const file = join(out, `${folder}.tar.gz`);
  await create({ file, cwd: scratch, gzip: true, portable: true }, [folder]);
  console.error(`Built ${file}`);
  return `${createHash('sha256').update(readFileSync(file)).digest('hex')}  ${folder}.tar.gz\n`;
}

const scratch = mkdtempSync(join(tmpdir(), 'simplex-release-'));
try {
  mkdirSync(out, { recursive: true });
  await Promise.all([buildPanel(), fetchRuntimes(scratch)]);
  const notices = thirdPartyNotices();
  const sums: string[] = [];
  for (const name of target) sums.push(await buildArchive(name, scratch, notices));
  writeFileSync(join(out, 'SHA256SUMS'), sums.join(''));

  const script = readFileSync(join(root, 'release/install.sh'), 'utf8');
  const stamped = script.replace(/^from=''$/m, () => `from=${shellQuote(url)}`);
  writeFileSync(join(out, 'install.sh'), stamped, { mode: 0o755 });
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
