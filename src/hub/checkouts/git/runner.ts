/** The only place where the hub starts git. No variable, hook, monitor, transport or setting of the user's reaches it. */

import { spawn } from 'node:child_process';
import { Readable } from 'node:stream';
import { HubError } from '../../../system/errors.ts';
import { compareStartTimes, processStartTime } from '../../../system/process-identity.ts';
import { outwaitStrays } from './strays.ts';

const OLDEST = { major: 2, minor: 38 };
const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
const MAX_ERROR_BYTES = 4096;
/** Names the data directory of the hub that started a git. */
const MARK = 'SIMPLEX_HUB_GIT';
const INHERITED = [MARK, 'PATH', 'HOME', 'XDG_CONFIG_HOME', 'TMPDIR', 'TZ', 'DEVELOPER_DIR'];
/** On the command line, these overrule the configuration of the user's repository too. */
const SETTINGS = [
  ...['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'core.attributesFile=/dev/null', 'submodule.recurse=false'],
  ...['gc.auto=0', 'maintenance.auto=false', 'core.fsync=committed', 'core.fsyncMethod=batch'],
].flatMap((setting) => ['-c', setting]);

export type GitCall = {
  input?: string | Uint8Array | Readable;
  /** Added to the few variables that git gets. */
  env?: Record<string, string>;
  /** Each as `name=value`. */
  settings?: string[];
  /** Git runs there, and takes it as its work tree. */
  workTree?: string;
  /** An index file other than the git directory's own. */
  index?: string;
  /** The exit codes that are no failure; by default only 0. */
  accept?: number[];
  maxBytes?: number;
  /** What to do about more output than `maxBytes`. By default it is a failure. */
  excess?: 'fail' | 'cut';
  /** Only for commands that run nothing, such as `config`. */
  userSettings?: 'read';
};

export type GitResult = { code: number; stdout: Buffer; isCut: boolean };

/** A git directory that no agent can write, or the user's own for plumbing that runs no filter. */
export class GitDirectory {
  constructor(
    readonly path: string,
    private readonly environment: Record<string, string>,
  ) {}

  /** Its output as text, without the final line break. */
  async text(args: string[], call: GitCall = {}): Promise<string> {
    const { stdout } = await this.run(args, call);
    return stdout.toString().replace(/\n$/, '');
  }

  /** The fields of a `-z` output, a character for each byte, since a file's name need not be UTF-8. */
  async fields(args: string[], call: GitCall = {}): Promise<string[]> {
    const { stdout } = await this.run(args, call);
    return stdout.toString('latin1').split('\0').slice(0, -1);
  }

  run(args: string[], call: GitCall = {}): Promise<GitResult> {
    const { accept = [0], maxBytes = MAX_OUTPUT_BYTES } = call;
    const settings = (call.settings ?? []).flatMap((setting) => ['-c', setting]);
    // Detached, so that a Ctrl-C meant for the hub leaves no lock in the user's repository.
    const options = { cwd: call.workTree ?? '/', env: this.#variables(call), detached: true };
    return new Promise((resolve, reject) => {
      const child = spawn('git', [...SETTINGS, ...settings, ...args], options);
      const timer = setTimeout(() => child.kill(), TIMEOUT_MS);
      const chunks: Buffer[] = [];
      let bytes = 0;
      let said = '';
      const fail = (why: string): void => reject(new HubError('storage_error', `git ${args[0]} failed: ${why}`));
      child.stdout.on('data', (chunk: Buffer) => {
        if (bytes <= maxBytes) chunks.push(chunk);
        bytes += chunk.length;
        if (bytes > maxBytes) child.kill();
      });
      child.stderr.on('data', (chunk: Buffer) => {
        said = (said + chunk.toString()).slice(-MAX_ERROR_BYTES);
      });
      child.on('error', (error) => {
        clearTimeout(timer);
        fail(error.message);
      });
      child.on('close', (code, signal) => {
        clearTimeout(timer);
        const stdout = Buffer.concat(chunks).subarray(0, maxBytes);
        if (bytes > maxBytes && call.excess === 'cut') resolve({ code: 0, stdout, isCut: true });
        else if (bytes > maxBytes) fail(`it gave more than ${maxBytes} bytes`);
        else if (code !== null && accept.includes(code)) resolve({ code, stdout, isCut: false });
        else fail(said.trim() || `it ended with ${signal ?? code}`);
      });
      // Its exit says why it did not read.
      child.stdin.on('error', () => {});
      if (call.input instanceof Readable) call.input.pipe(child.stdin);
      else child.stdin.end(call.input);
    });
  }

  #variables({ env, workTree, index, userSettings }: GitCall): Record<string, string> {
    const variables: Record<string, string> = { LC_ALL: 'C', GIT_DIR: this.path };
    for (const name of INHERITED) {
      const value = this.environment[name];
      if (value !== undefined) variables[name] = value;
    }
    if (!userSettings) Object.assign(variables, { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' });
    if (workTree) variables.GIT_WORK_TREE = workTree;
    if (index) variables.GIT_INDEX_FILE = index;
    // With no protocol allowed, a partial clone cannot fetch through a command that its configuration names.
    const limits = { GIT_ALLOW_PROTOCOL: '', GIT_NO_LAZY_FETCH: '1', GIT_NO_REPLACE_OBJECTS: '1' };
    return { ...variables, ...limits, GIT_ATTR_NOSYSTEM: '1', ...env };
  }
}

export class GitRunner {
  #isUsable = false;
  #isAlone = false;
  private readonly environment: Record<string, string>;

  constructor(environment: Record<string, string>, dataDir = '') {
    this.environment = { ...environment, [MARK]: dataDir };
  }

  /** Waits for any git that a killed hub has left running. */
  async outwaitEarlier(): Promise<void> {
    if (this.#isAlone) return;
    const ownStart = processStartTime(process.pid) ?? '';
    await outwaitStrays(`${MARK}=${this.environment[MARK]}`, (start) => compareStartTimes(start, ownStart) > 0);
    this.#isAlone = true;
  }

  at(gitDirectory: string): GitDirectory {
    return new GitDirectory(gitDirectory, this.environment);
  }

  /** Throws if git is missing or too old. */
  async require(): Promise<void> {
    if (this.#isUsable) return;
    const needed = `checkouts and checkpoints need git ${OLDEST.major}.${OLDEST.minor} or newer`;
    if (!Bun.which('git', { PATH: this.environment.PATH ?? '' })) {
      throw new HubError('unsupported_operation', `${needed}, and there is none on the hub's PATH; install it`);
    }
    const version = await this.at('/dev/null').text(['version']);
    const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
    if (major < OLDEST.major || (major === OLDEST.major && minor < OLDEST.minor)) {
      throw new HubError('unsupported_operation', `${needed}, and this is ${version}; upgrade it`);
    }
    this.#isUsable = true;
  }
}
