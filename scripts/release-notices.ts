import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Glob } from 'bun';
import { root } from './compile.ts';

const SHIPPED_SOURCES = '{protocol,src,router,panel}/**/*.{ts,tsx,css}';
/** The package that an import or a stylesheet's `url()` names. */
const PACKAGE_REFERENCE = /\b(?:from|import|url)[ (]+['"]((?:@[\w.-]+\/)?\w[\w.-]*)['"/]/g;

type Manifest = { name: string; version: string; license?: string; dependencies?: Record<string, string> };

function findPackage(name: string, from: string): string | undefined {
  const candidate = join(from, 'node_modules', name);
  if (existsSync(join(candidate, 'package.json'))) return candidate;
  return from === root ? undefined : findPackage(name, dirname(from));
}

/** The licences of Bun and ripgrep, of every package that shipped code imports, and of their dependencies. */
export function thirdPartyNotices(): string {
  const notices = new Map<string, string>();
  const visit = (name: string, from: string): void => {
    const directory = findPackage(name, from);
    if (!directory || notices.has(directory)) return;
    const manifest: Manifest = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
    const texts = readdirSync(directory, { withFileTypes: true })
      .filter((entry) => entry.isFile() && /^(licen[cs]e|notice)/i.test(entry.name))
      .map((entry) => readFileSync(join(directory, entry.name), 'utf8').trim());
    notices.set(directory, [`${name} ${manifest.version} (${manifest.license})`, ...texts].join('\n\n'));
    for (const dependency of Object.keys(manifest.dependencies ?? {})) visit(dependency, directory);
  };

  for (const path of new Glob(SHIPPED_SOURCES).scanSync(root)) {
    if (path.startsWith('panel/dist/') || path.endsWith('.config.ts')) continue;
    for (const [, name = ''] of readFileSync(join(root, path), 'utf8').matchAll(PACKAGE_REFERENCE)) visit(name, root);
  }
  const bun = readFileSync(join(root, 'node_modules/bun-types/docs/project/license.mdx'), 'utf8');
  // Its npm package carries only the licence of the wrapper.
  const ripgrep = readFileSync(join(root, 'release/ripgrep-notice.txt'), 'utf8').trim();
  return `${[`Bun ${Bun.version}\n\n${bun}`, ripgrep, ...[...notices.values()].sort()].join(`\n\n${'='.repeat(79)}\n\n`)}\n`;
}
