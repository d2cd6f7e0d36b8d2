/** What is known about programs by name. None of these lists can be complete, which is why a rule is no sandbox. */

/** A command's words. `null` stands for one that the shell works out as it runs, and that may become several. */
export type Words = (string | null)[];

export const nameSet = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/));

export const SHELLS = nameSet('sh bash rbash dash ash zsh ksh mksh yash csh tcsh fish nu xonsh elvish');

/** Run the command that their arguments name. */
export const WRAPPERS = nameSet(`
  env xargs sudo doas su runuser pkexec sg command builtin exec nohup nice ionice chrt taskset time timeout stdbuf
  unbuffer setsid setarch setpriv prlimit flock watch script strace ltrace perf valgrind gdb chroot unshare nsenter
  fakeroot firejail bwrap systemd-run busybox toybox parallel find fd entr hyperfine ssh tmux screen caffeinate arch
  xcrun xvfb-run npx bunx pnpx uvx pipx cross-env dotenv direnv run0 gosu su-exec tini dumb-init sshpass mosh wsl
  proxychains torsocks eatmydata numactl chronic nix-shell watchexec nodemon concurrently`);

/** Run code that their arguments or their input hold. */
export const INTERPRETERS = nameSet(`
  eval source . python pypy ipython node nodejs deno tsx ts-node perl ruby irb php lua luajit tclsh expect r rscript
  julia java jshell groovy pwsh powershell cmd osascript awk gawk mawk nawk sed ed ex vi vim nvim emacs sqlite psql
  mysql at crontab pythonw guile racket scala elixir iex erl ghci runghc`);

/** Builtins that set variables, evaluate their arguments or change what a name means to the commands after them. */
export const SHELL_CHANGERS = nameSet(`
  export declare typeset local readonly unset let read mapfile readarray getopts alias hash enable set shopt trap wait
  compgen complete bind fc jobs`);

const VERSION = /(?<=[a-z])(-?\d[\d.]{0,7}(t|-dbg)?|@[\w.^~-]{1,32}|\.exe)$/;
/** What GNU's programs are called where the system has its own, as on macOS. */
const GNU_PREFIX = /^g(?=(env|xargs|find|timeout|time|nice|nohup|stdbuf|sed|rm|cp|mv|tar)$)/;

/** The program without its directory, version or case: `/usr/bin/Python3.12` is `python`, and `gxargs` is `xargs`. */
export function programFamily(word: string): string {
  return programName(word).replace(VERSION, '').replace(GNU_PREFIX, '');
}

/** Case is dropped because some file systems ignore it. */
export function programName(word: string): string {
  return word.slice(word.lastIndexOf('/') + 1).toLowerCase();
}

const RUNNING_SUBCOMMANDS = nameSet('run exec x dlx eval shell');
const PACKAGE_RUNNERS = nameSet(`
  npm pnpm yarn bun uv poetry pipenv pdm hatch conda mamba micromamba bundle mise nix go docker podman kubectl
  docker-compose rustup`);

/** Whether these words hand over to another command, as `sudo` and `uv run` do. */
export function isWrapper([program, subcommand]: Words): boolean {
  const family = programFamily(program ?? '');
  if (WRAPPERS.has(family) || WRAPPERS.has(programName(program ?? ''))) return true;
  return PACKAGE_RUNNERS.has(family) && RUNNING_SUBCOMMANDS.has(subcommand ?? '');
}

/** Words after which a program takes a command, besides those that every package runner has. */
const HANDOVERS = new Map([
  ['git', nameSet('-c config foreach rebase bisect difftool filter-branch')],
  ['npm', nameSet('explore')],
  ['yarn', nameSet('node')],
  ['bun', nameSet('-e --eval -p --print repl')],
  ['nix', nameSet('develop')],
  ['kubectl', nameSet('debug')],
  ['cargo', nameSet('watch')],
  ['gh', nameSet('alias')],
]);

/** Where a command may begin deep in the arguments, as in `docker compose exec app …`; `null` if nowhere. */
export function handoverAt([program, ...args]: Words): number | null {
  const family = programFamily(program ?? '');
  if (SIMPLE_PROGRAMS.has(family)) return null;
  const known = [HANDOVERS.get(family), PACKAGE_RUNNERS.has(family) ? RUNNING_SUBCOMMANDS : undefined];
  const at = args.findIndex((word) => word === 'exec' || known.some((words) => words?.has(word ?? '')));
  return at < 0 ? null : at + 2;
}

/** Programs whose first argument is a subcommand of their own. */
export const NEEDS_SUBCOMMAND: ReadonlySet<string> = new Set([
  ...PACKAGE_RUNNERS,
  ...nameSet(
    'git gh hg svn cargo make just pip apt apt-get brew helm terraform aws gcloud az systemctl dotnet mvn gradle',
  ),
]);

const ABOUT_PACKAGES = nameSet('add install i remove rm uninstall update up upgrade why info list ls link outdated');

/** Yarn, pnpm and Bun take a word that is no subcommand of theirs for a script or a program, as in `yarn jest`. */
export function runsItsWords(program: string, args: Words): boolean {
  const first = args.find((word) => !word?.startsWith('-'));
  return /^(yarn|pnpm|bun)$/.test(program) && !ABOUT_PACKAGES.has(first ?? '');
}

/** Take no subcommand, and run none of their words. */
export const SIMPLE_PROGRAMS = nameSet(`
  ls cat head tail wc grep rg echo printf pwd which file stat du df diff tree date mkdir touch jq cut tr uniq sleep
  basename dirname realpath test pytest`);

const NODE_PACKAGES = [
  'install i in add ci',
  'uninstall un remove rm r',
  'run run-script',
  'test t',
  'update up upgrade',
];
const CONTAINERS = ['rm remove', 'rmi rm remove', 'ps ls list'];

/** Subcommands that mean the same, by program. */
const ALIASES = new Map<string, string[]>([
  ...['npm', 'pnpm', 'yarn', 'bun'].map((program): [string, string[]] => [program, NODE_PACKAGES]),
  ['docker', CONTAINERS],
  ['podman', CONTAINERS],
  ['cargo', ['build b', 'run r', 'test t', 'remove rm']],
  ['helm', ['uninstall un delete del']],
  ['brew', ['uninstall remove rm']],
]);

export function aliasesOf(program: string, subcommand: string): string[] {
  const groups = (ALIASES.get(program) ?? []).map((group) => group.split(' '));
  return groups.find((group) => group.includes(subcommand)) ?? [subcommand];
}
