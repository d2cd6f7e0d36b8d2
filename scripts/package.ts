/** Builds `dist/`, which is what the npm package holds besides the panel: the hub's bundle, the client and its types. */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { $ } from 'bun';
import { buildPanel, root } from './compile.ts';
import { thirdPartyNotices } from './release-notices.ts';

const dist = join(root, 'dist');
const RELATIVE_IMPORT = /(?<=(?:from |import\()['"])(\.[^'"]*)\.[jt]s(?=['"])/g;

const PUBLISHED_ROUTER = `import type * as trpc from '@trpc/server';
import type { api } from '../scripts/package-api.ts';

type Procedures<Routes> = Routes extends { $type: infer Type; input: infer Input; output: infer Output }
  ? Type extends 'query'
    ? trpc.TRPCQueryProcedure<{ input: Input; output: Output; meta: object }>
    : Type extends 'mutation'
      ? trpc.TRPCMutationProcedure<{ input: Input; output: Output; meta: object }>
      : trpc.TRPCSubscriptionProcedure<{ input: Input; output: AsyncIterable<Output, void, unknown>; meta: object }>
  : { [Name in keyof Routes]: Procedures<Routes[Name]> };

export type AppRouter = trpc.TRPCBuiltRouter<
  { ctx: object; meta: object; errorShape: (typeof api)['errorShape']; transformer: false },
  Procedures<(typeof api)['routes']>
>;
`;

/** Publishes the declarations of `module` and of everything that they import. */
function publishTypes(emitted: string, module: string, done = new Set<string>()): void {
  if (done.has(module)) return;
  done.add(module);
  if (module.startsWith('src/')) throw new Error(`the client's types must not name server code, but reach ${module}`);
  const text = module === 'router/app' ? PUBLISHED_ROUTER : readFileSync(join(emitted, `${module}.d.ts`), 'utf8');
  const path = join(dist, 'types', `${module}.d.ts`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text.replace(RELATIVE_IMPORT, '$1.js'));
  for (const [, imported = ''] of text.matchAll(RELATIVE_IMPORT))
    publishTypes(emitted, join(dirname(module), imported), done);
}

async function buildTypes(): Promise<void> {
  const emitted = mkdtempSync(join(dist, 'declarations-'));
  const project = {
    extends: join(root, 'tsconfig.json'),
    compilerOptions: { noEmit: false, declaration: true, emitDeclarationOnly: true, rootDir: root, outDir: emitted },
    include: ['router/client/index.ts', 'scripts/package-api.ts', 'src/**/*.d.ts'].map((path) => join(root, path)),
  };
  writeFileSync(join(emitted, 'tsconfig.json'), JSON.stringify(project));
  await $`tsc --project ${emitted} 1>&2`;
  publishTypes(emitted, 'router/client/index');
  rmSync(emitted, { recursive: true });
}

rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
await Promise.all([
  buildPanel(),
  buildTypes(),
  // Two levels down, like src/system/self.ts, which finds the panel from where it is.
  $`bun build src/cli/main.ts --target=bun --splitting --minify --outdir=dist/hub`.cwd(root).quiet(),
  $`bun build router/client/index.ts --target=node --packages=external --outfile=dist/client.js`.cwd(root).quiet(),
]);
writeFileSync(join(dist, 'THIRD-PARTY-NOTICES.txt'), thirdPartyNotices());
