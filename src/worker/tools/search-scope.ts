import { join, relative } from 'node:path';
import { liesWithin } from '../../system/lies-within.ts';
import { nearestGitTree } from '../sandbox/policy/git-layout.ts';
import type { ConfinementPolicy } from '../sandbox/policy/policy.ts';
import type { CheckedPath } from './files.ts';
import { runRipgrep } from './ripgrep.ts';

const escapeGlob = (path: string): string => path.replace(/[\\*?[\]{}!#\s]/g, '\\$&');

/** Models also write a folder, or a name that only looks like a glob, such as `app/[id].tsx`. */
function globMatcher(pattern: string): (path: string) => boolean {
  const wanted = pattern.replace(/^\.(\/|$)/, '').replace(/\/$/, '/**') || '*';
  const matcher = new Bun.Glob(wanted.includes('/') ? wanted : `**/${wanted}`);
  const literal = `/${wanted}/`;
  return (path) => matcher.match(path) || `/${path}/`.includes(literal);
}

/**
 * The files under a folder that Git does not ignore. It follows no link below the folder, and enters private places
 * only from inside one, so confirming the folder covers them all. A file is named by its `inner` path, below the folder.
 */
export class SearchScope {
  /** The repository's root, from which its patterns count. */
  readonly cwd: string;
  readonly #root: string;
  readonly #policy: ConfinementPolicy;
  readonly #approved: string | null;
  readonly #isInRepository: boolean;
  readonly #start: string;
  readonly #prefix: string;
  readonly #glob: string;
  readonly #matches: (path: string) => boolean;
  #obeysIgnoreRules = true;

  constructor({ given, real }: CheckedPath, policy: ConfinementPolicy, glob = '') {
    const tree = nearestGitTree(real);
    this.cwd = tree ?? (liesWithin(policy.workspace, real) ? policy.workspace : real);
    this.#isInRepository = tree !== undefined;
    this.#root = real;
    this.#policy = policy;
    this.#approved = policy.readRefusal(real);
    this.#start = real === this.cwd ? './' : `./${relative(this.cwd, real)}/`;
    this.#prefix = `${given}/`.replace(/\/+/g, '/').replace(/^(\.\/)+/, '');
    this.#glob = glob;
    this.#matches = globMatcher(glob);
  }

  /** Ends with the folder. Ripgrep's own `--glob` would bring ignored files back, so a file type narrows it. */
  get flags(): string[] {
    const hidden = this.#policy.hidden.filter(({ path }) => path !== this.#root && liesWithin(this.#root, path));
    const closed = hidden.filter(({ path }) => !this.mayRead(relative(this.#root, path)));
    // A hub's folder may hold the workspace.
    const leftOut = closed.filter(({ path }) => !liesWithin(path, this.#policy.workspace));
    const [, ending] = /(?:^|\/)(\*[\w.-]*(?:\{[\w.,-]+\})?)$/.exec(this.#glob) ?? [];
    const outsideRepository = ['--no-require-git', '--glob=!node_modules'];
    if (this.cwd === this.#root) outsideRepository.push('--no-ignore-parent');
    return [
      ...['--hidden', '--no-ignore-dot', '--glob=!.git', '--null'],
      ...(this.#isInRepository ? [] : outsideRepository),
      ...(this.#obeysIgnoreRules ? [] : ['--no-ignore']),
      ...leftOut.map(({ path }) => `--glob=!/${escapeGlob(relative(this.cwd, path))}`),
      ...(ending ? [`--type-add=wanted:${ending}`, '--type=wanted'] : []),
      ...['--', this.#start],
    ];
  }

  get obeysIgnoreRules(): boolean {
    return this.#obeysIgnoreRules;
  }

  /** A folder that is asked for by name was meant, also if Git ignores all that is in it. Says whether that is so. */
  async widenIfAllIgnored(signal: AbortSignal): Promise<boolean> {
    const flags = ['--files', '--quiet', ...this.flags.filter((flag) => !flag.startsWith('--type'))];
    const { hasFound } = await runRipgrep({ flags, cwd: this.cwd, signal, terminator: '\0', take: () => false });
    this.#obeysIgnoreRules = hasFound;
    return !hasFound;
  }

  /** From a path as ripgrep prints it. */
  innerOf(printed: string): string {
    return printed.slice(this.#start.length);
  }

  pathOf(inner: string): CheckedPath {
    return { given: this.#prefix + inner, real: join(this.#root, inner) };
  }

  isWanted(inner: string): boolean {
    if (!this.#glob || this.#matches(inner)) return true;
    if (this.#glob.startsWith('/')) return this.#matches(join(this.#root, inner));
    return this.#prefix !== '' && this.#matches(this.#prefix + inner);
  }

  mayRead(inner: string): boolean {
    const real = join(this.#root, inner);
    const refusal = this.#policy.readRefusal(real);
    if (refusal === null) return true;
    const isRuledOut = this.#policy.hidden.some(
      ({ kind, path }) => kind === 'rule' && liesWithin(path, real) && !liesWithin(path, this.#root),
    );
    return refusal === this.#approved && !isRuledOut;
  }
}
