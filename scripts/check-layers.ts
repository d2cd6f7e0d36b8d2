/** Fails on an import against the direction of the layers, or a cycle between folders. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Glob } from 'bun';
import { root } from './compile.ts';
import { importsOf, layerFaults } from './layers.ts';

const sources = [...new Glob('{protocol,src,router,panel}/**/*.{ts,tsx}').scanSync(root)].sort();
const faults = layerFaults(sources.flatMap((path) => importsOf(path, readFileSync(join(root, path), 'utf8'))));
for (const fault of faults) console.error(fault);
process.exitCode = faults.length === 0 ? 0 : 1;
