import { homedir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { CommanderError, InvalidArgumentError, Option } from 'commander';
import { shellQuote } from '../../protocol/shell-quoting.ts';
import { errorMessage, revealHidden } from '../../protocol/text.ts';
import { exportLine, updateBashrc } from '../install/bashrc.ts';
import { installWorker } from '../install/install.ts';
import type { Permissions } from '../install/installation.ts';
import { MIRROR_VARIABLE, releaseServer } from '../install/release.ts';
import { streamReporter } from '../install/reporter.ts';
import { parseVersion } from '../install/versions.ts';
import { defineCommand } from './common/arguments.ts';
import { onInterrupt } from './common/interrupt.ts';
import { printNote } from './common/output.ts';

type Flags = Permissions & { directory: string; version?: string; updatePath?: boolean };
type Say = (line: string) => void;

const EPILOGUE = `
The whole directory is replaced, so stop its workers first and keep no files of
your own in it. A failed installation leaves the old one in place. The checksum
detects corruption; it does not prove who published the release.

Needs Linux x64, glibc 2.34 or newer, OpenSSL 3, bash, flock and ldd.
${MIRROR_VARIABLE} names a server to ask instead of GitHub.

Examples:
  simplex-hub install-worker --update-path
  simplex-hub install-worker --version v1.4.2 --directory /opt/simplex --no-update-path`;

function directoryValue(text: string): string {
  if (text === '' || text.startsWith('--')) throw new InvalidArgumentError('Expected a directory.');
  return text;
}

function versionValue(text: string): string {
  const version = parseVersion(text);
  if (!version) throw new InvalidArgumentError('Expected MAJOR.MINOR.PATCH, such as v1.4.2.');
  return version;
}

function parseFlags(args: string[]): Flags {
  const command = defineCommand('install-worker')
    .description('Install the C++ simplex worker from its official releases. The built-in worker needs no installing.')
    .addOption(new Option('--source <name>', 'where releases come from').choices(['github']).default('github'))
    .option('--version <version>', 'the release to install (default: the latest stable one)', versionValue)
    .option('--directory <dir>', 'where to install', directoryValue, '~/.simplex/worker')
    .option('--update-path', 'add the worker to PATH in ~/.bashrc (default: ask on a terminal)')
    .option('--no-update-path', 'leave ~/.bashrc alone')
    .option('--reinstall', 'replace an installation of the same version')
    .option('--allow-downgrade', 'replace a newer version')
    .option('--overwrite', 'replace a directory that holds unknown files')
    .addHelpText('after', EPILOGUE)
    .configureOutput({ outputError: () => {} })
    .parse(args, { from: 'user' });
  if (args.includes('--update-path') && args.includes('--no-update-path')) {
    throw new Error('--update-path and --no-update-path cannot be used together');
  }
  return command.opts<Flags>();
}

async function askToUpdatePath(bin: string, signal: AbortSignal): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stdout.isTTY || bin.includes(':')) return false;
  process.stdout.write(`Add ${bin} to PATH in ~/.bashrc? [y/N] `);
  for await (const answer of createInterface({ input: process.stdin, terminal: false, signal })) {
    return /^y(es)?$/i.test(answer.trim());
  }
  process.stdout.write('\n');
  return false;
}

/** Returns the exit code: a failure here leaves the worker installed. */
function updatePath(bin: string, say: Say): number {
  try {
    say(updateBashrc(homedir(), bin) ? 'Updated ~/.bashrc.' : '~/.bashrc is already up to date.');
    say('Restart the hub from a new Bash shell to let it find the worker.');
    return 0;
  } catch (error) {
    say(`The worker is installed, but PATH was not updated: ${errorMessage(error)}`);
    return 1;
  }
}

function printNextSteps(bin: string, say: Say): void {
  const program = join(bin, 'simplex');
  if (!bin.includes(':')) say(`\nTo put it on PATH in this shell:\n  ${exportLine(bin)}`);
  say(`\nTo check it:\n  ${shellQuote(program)} run --help`);
  say('\nTo use it, make a launch configuration in the panel from the template "Installed C++ worker".');
  say(`Unless it is on the hub's PATH, set launcher.command[0] there to:\n  ${JSON.stringify(program)}`);
}

async function install(flags: Flags, signal: AbortSignal): Promise<number> {
  const reporter = streamReporter(process.stdout);
  const { say } = reporter;
  const server = releaseServer(process.env[MIRROR_VARIABLE]);
  const places = { home: homedir(), cwd: process.cwd() };
  const installed = await installWorker({ ...flags, ...places, server, signal, reporter }).finally(reporter.clear);
  const { destination, version } = installed;
  say(`Worker v${version} is ${installed.changed ? 'now' : 'already'} installed in ${destination}`);

  const bin = join(destination, 'bin');
  const wanted = !signal.aborted && (flags.updatePath ?? (await askToUpdatePath(bin, signal)));
  if (signal.aborted) {
    say('Interrupted: the installation stands, and PATH was left alone.');
    return 130;
  }
  const code = wanted ? updatePath(bin, say) : 0;
  printNextSteps(bin, say);
  return code;
}

export async function main(args: string[]): Promise<number> {
  const interruption = new AbortController();
  // No number of signals cuts a publication or its rollback short.
  const abort = (): void => interruption.abort();
  onInterrupt(abort, abort);
  try {
    return await install(parseFlags(args), interruption.signal);
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    const message = interruption.signal.aborted ? 'interrupted' : errorMessage(error).replace(/^error: /, '');
    printNote(`simplex-hub: install-worker: ${revealHidden(message)}`);
    return 1;
  }
}
