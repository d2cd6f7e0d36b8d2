import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { $ } from 'bun';
import { root } from './compile.ts';

const TOOLS = join(root, 'node_modules/.cache/conda-codesign');
const ALLOCATE = join(TOOLS, 'bin/x86_64-apple-darwin13.4.0-codesign_allocate');

export type Signer = (program: string) => Promise<void>;

function signerOf(codesign: string, env: Record<string, string> = {}): Signer {
  return async (program) => {
    await $`${codesign} --force --sign - ${program}`.env({ ...process.env, ...env }).quiet();
  };
}

/** Gives a Mach-O program an ad-hoc signature: with the `codesign` on PATH, or else with sigtool's, from conda-forge. */
export async function findSigner(): Promise<Signer> {
  if (Bun.which('codesign')) return signerOf('codesign');
  if (!existsSync(ALLOCATE)) {
    if (!Bun.which('micromamba')) {
      throw new Error('darwin-x64 must be signed: put codesign or micromamba on PATH, or leave it out with --target');
    }
    const packages = ['sigtool=0.1.3', 'cctools_impl_osx-64=1030.6.3'];
    await $`micromamba create --yes --quiet --prefix ${TOOLS} --channel conda-forge ${packages} 1>&2`;
  }
  return signerOf(join(TOOLS, 'bin/codesign'), { CODESIGN_ALLOCATE: ALLOCATE });
}
