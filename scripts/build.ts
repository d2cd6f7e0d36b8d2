import { join } from 'node:path';
import { Command } from 'commander';
import { buildPanel, codeKindFor, compile, root } from './compile.ts';

const { quick } = new Command('scripts/build')
  .option('--quick', 'build bytecode, which takes a second, where machine code would take half a minute')
  .parse()
  .opts<{ quick?: boolean }>();

await buildPanel();
const code = quick ? 'bytecode' : codeKindFor(`${process.platform}-${process.arch}`);
await compile({ outfile: join(root, 'release/out/simplex-hub'), code });
