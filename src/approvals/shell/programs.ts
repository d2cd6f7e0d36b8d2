/** What is known about programs by name. None of these lists can be complete, which is why a rule is no sandbox. */

/** A command's words. `null` stands for one that the shell works out as it runs, and that may become several. */
export type Words = (string | null)[];

const names = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/));

export const SHELLS = names('sh bash rbash dash ash zsh ksh mksh csh tcsh fish');

/** Run the command that their arguments name. */
export const WRAPPERS = names(`
  env xargs sudo doas su runuser pkexec sg command builtin exec nohup nice ionice chrt taskset time timeout stdbuf
  unbuffer setsid setarch setpriv prlimit flock watch script strace ltrace perf valgrind gdb chroot unshare nsenter
  fakeroot firejail bwrap systemd-run busybox toybox parallel find fd entr hyperfine ssh tmux screen caffeinate arch
  xcrun xvfb-run npx bunx pnpx uvx pipx cross-env dotenv direnv`);

/** Run code that their arguments or their input hold. */
export const INTERPRETERS = names(`
  eval source . python pypy ipython node nodejs deno tsx ts-node perl ruby irb php lua luajit tclsh expect r rscript
  julia java jshell groovy pwsh powershell cmd osascript awk gawk mawk nawk sed ed ex vi vim nvim emacs sqlite psql
  mysql at crontab`);

/** Builtins that set variables, evaluate their arguments or change what a name means to the commands after them. */
export const SHELL_CHANGERS = names(`
  export declare typeset local readonly unset let read mapfile readarray getopts alias hash enable set shopt trap wait
  compgen complete bind fc jobs`);

/** The program without its directory, version or case: `/usr/bin/Python3.12` is `python`. */
export function programFamily(word: string): string {
  return programName(word).replace(/(?<=[a-z])[\d.]{1,8}$/, '');
}

/** Case is dropped because some file systems ignore it. */
export function programName(word: string): string {
  return word.slice(word.lastIndexOf('/') + 1).toLowerCase();
}

const RUNNING_SUBCOMMANDS = names('run exec x dlx eval shell');
const PACKAGE_RUNNERS = names(`
  npm pnpm yarn bun uv poetry pipenv pdm hatch conda mamba micromamba bundle mise nix go docker podman kubectl`);

/** Whether these words hand over to another command, as `sudo` and `uv run` do. */
export function isWrapper([program, subcommand]: Words): boolean {
  const family = programFamily(program ?? '');
  return WRAPPERS.has(family) || (PACKAGE_RUNNERS.has(family) && RUNNING_SUBCOMMANDS.has(subcommand ?? ''));
}

/** Do so many different things that the program alone is too wide to suggest. */
export const NEEDS_SUBCOMMAND: ReadonlySet<string> = new Set([
  ...PACKAGE_RUNNERS,
  ...names(
    'git gh hg svn cargo make just pip apt apt-get brew helm terraform aws gcloud az systemctl dotnet mvn gradle',
  ),
]);

/** Take no subcommand, so their first argument is no part of a suggestion. */
export const SIMPLE_PROGRAMS = names(`
  ls cat head tail wc grep rg echo printf pwd which file stat du df diff tree date mkdir touch jq cut tr uniq sleep
  basename dirname realpath test pytest`);

/** Destroy, overwrite, send data away or move later commands elsewhere. A rule for one must be written on purpose. */
export const NEVER_SUGGESTED = names(`
  rm rmdir shred dd mv cp ln tee truncate chmod chown kill pkill killall curl wget nc scp rsync tar cd pushd popd`);
