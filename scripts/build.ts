import { join } from 'node:path';
import { buildPanel, compile, root } from './compile.ts';

await buildPanel();
await compile({ outfile: join(root, 'release/out/simplex-hub') });
