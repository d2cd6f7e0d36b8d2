/** The one place where git and gh run with the user's own settings and credentials. Hooks still do not. */
import { spawn } from 'node:child_process';
import type { PushResult } from '../../../protocol/changes.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import { namePaths } from '../checkouts/git/raw-paths.ts';
import { requireClaim, type StartWorker } from '../checkouts/own-pod.ts';
import { readGitSettings } from '../checkouts/plan-checkout.ts';
import type { Task } from '../checkouts/task.ts';
import { publishBranch } from '../checkouts/upkeep.ts';
import type { SessionState } from '../sessions/session.ts';
import { Turns } from '../sessions/turns.ts';
import { endProcessGroup, withoutGitPlaces } from './check/process.ts';
import { namedFiles, suggestMessage } from './merge/proposal.ts';
import { copiedInHistory } from './merge/task-history.ts';
import { taskWithCheckout } from './own-task.ts';
import type { LandingRecords } from './records.ts';

const TIMEOUT_MS = 5 * 60_000;
const KEPT_CHARACTERS = 8192;
const MAX_LEASES = 4;
const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: '0',
  SSH_ASKPASS_REQUIRE: 'never',
  GCM_INTERACTIVE: 'never',
  GH_PROMPT_DISABLED: '1',
};
/** An agent may have written the hooks, as where they are part of the repository. */
const NO_HOOKS = "'core.hooksPath=/dev/null' 'core.fsmonitor=false'";

export type PullRequestWish = { title?: string; body?: string; draft?: boolean };
export type PushRequest = { remote?: string; pullRequest?: boolean | PullRequestWish };

export type PusherOptions = {
  checkouts: Checkouts;
  records: LandingRecords;
  environment: Record<string, string>;
  startWorker: StartWorker;
};

type Said = { isOk: boolean; stdout: string; stderr: string };

function withoutLogins(text: string): string {
  return text.replace(/(\w:\/\/)[^/\s]*@/g, '$1');
}

export class Pusher {
  readonly #turns = new Turns();

  constructor(private readonly options: PusherOptions) {}

  get hasGh(): boolean {
    return Bun.which('gh', { PATH: this.options.environment.PATH ?? '' }) !== null;
  }

  /** First the one that git would push the base to. */
  async remotesOf({ repository, checkout }: Task): Promise<string[]> {
    const settings = await readGitSettings(repository.git);
    const names = [...settings.keys()].flatMap((name) => /^remote\.(.+)\.url$/.exec(name)?.[1] ?? []);
    const keys = [`branch.${checkout.base}.pushremote`, 'remote.pushdefault', `branch.${checkout.base}.remote`];
    const preferred = [...keys.map((key) => settings.get(key) ?? ''), 'origin'].filter((name) => names.includes(name));
    return [...new Set([...preferred, ...names])];
  }

  async push(session: SessionState, { remote: named, pullRequest }: PushRequest): Promise<PushResult> {
    const { checkouts } = this.options;
    const task = taskWithCheckout(checkouts, session);
    const { branch, repository } = task.checkout;
    const remotes = await this.remotesOf(task);
    const remote = named ?? remotes[0];
    if (remote === undefined)
      throw new HubError('conflict', `${repository} has no remote; add one with git remote add`);
    if (!remotes.includes(remote)) {
      throw new HubError(
        'not_found',
        `${repository} has no remote "${remote}"; it has ${remotes.join(', ') || 'none'}`,
      );
    }
    if (pullRequest && !this.hasGh) {
      throw new HubError(
        'unsupported_operation',
        "a pull request needs gh on the hub's PATH; install it, or push without one",
      );
    }
    return this.#turns.take(session, async () => {
      await requireClaim(task, this.options.startWorker, 'nothing was pushed');
      const { commit, leftOut, message } = await checkouts.withTask(session, async () => {
        const now = await task.checkpoint('review', { occasion: 'land' });
        if (task.tracking.summary?.files === 0) throw new HubError('conflict', 'the task has no changes to push');
        const leak = await copiedInHistory(task, now);
        if (leak)
          throw new HubError(
            'conflict',
            `nothing was pushed, because of ${namePaths(namedFiles(leak.paths))}: ${leak.reason}`,
          );
        if (!(await publishBranch(task))) {
          throw new HubError('conflict', `you have changed or checked out ${branch}, so it is yours; push it yourself`);
        }
        return { ...now, message: await suggestMessage(task, now) };
      });
      await this.#send(task, remote, commit);
      const without = leftOut.length > 0 ? `, without files that are in no checkpoint: ${namePaths(leftOut)}` : '.';
      task.say('push', `Pushed ${branch} to ${remote}${without}`, leftOut.length > 0 ? {} : { tone: 'info' });
      const wish = pullRequest === true ? {} : pullRequest;
      const address = wish ? await this.#openPullRequest(task, remote, message, wish) : null;
      return { remote, branch, commit, pullRequest: address, leftOut };
    });
  }

  /**
   * The commit for uncommitted work is made anew at each checkpoint, so a push may have to replace the one before.
   * It replaces only a commit that we pushed, and never touches a branch that someone else made.
   */
  async #send(task: Task, remote: string, commit: string): Promise<void> {
    const { records } = this.options;
    const { session, checkout } = task;
    const ref = `refs/heads/${checkout.branch}`;
    const { pushed } = records.of(session);
    const remember = (commits: string[]): void =>
      records.change(session, { pushed: [...pushed.filter((each) => each.remote !== remote), { remote, commits }] });
    const ours = pushed.find((each) => each.remote === remote)?.commits ?? [];
    // The oldest is the last that is known to have arrived.
    remember([...new Set([...ours.slice(0, 1), ...ours.slice(1 - MAX_LEASES), commit])]);
    for (const expected of [...ours, '']) {
      const options = [
        '--porcelain',
        '--no-verify',
        '--no-follow-tags',
        '--recurse-submodules=no',
        `--force-with-lease=${ref}:${expected}`,
      ];
      const { isOk, stdout, stderr } = await this.#run(task, [
        'git',
        'push',
        ...options,
        '--',
        remote,
        `${commit}:${ref}`,
      ]);
      if (isOk) return remember([commit]);
      if (stdout.includes('(stale info)')) continue;
      const said = [stderr, ...stdout.split('\n').filter((line) => line.startsWith('!'))].join('\n').trim();
      throw new HubError('conflict', `git push to ${remote} failed: ${said}`);
    }
    const advice = 'nothing was pushed; merge them and push it yourself';
    throw new HubError(
      'conflict',
      `${checkout.branch} on ${remote} has commits that this task did not push, so ${advice}`,
    );
  }

  async #openPullRequest(task: Task, remote: string, message: string, wish: PullRequestWish): Promise<string> {
    const { branch, base, baseCommit } = task.checkout;
    const [subject = '', ...rest] = message.split('\n');
    const settings = await readGitSettings(task.repository.git);
    const env = { GH_REPO: withoutLogins(settings.get(`remote.${remote}.url`) ?? ''), GH_NO_UPDATE_NOTIFIER: '1' };
    const flags = [`--head=${branch}`, `--title=${wish.title ?? subject}`, '--body-file=-'];
    if (base !== baseCommit) flags.push(`--base=${base}`);
    if (wish.draft) flags.push('--draft');
    const input = wish.body ?? rest.join('\n').trim();
    const { isOk, stdout, stderr } = await this.#run(task, ['gh', 'pr', 'create', ...flags], { env, input });
    const [, address] = (isOk ? /(https?:\S+)\s*$/.exec(stdout) : /already exists:\s+(https?:\S+)/.exec(stderr)) ?? [];
    if (!address)
      throw new HubError('conflict', `${branch} was pushed, but gh opened no pull request: ${stderr.trim()}`);
    task.say('push', `Its pull request is ${address}`, { tone: 'info' });
    return address;
  }

  /** Detached, so there is no terminal to ask on. */
  #run(
    { checkout }: Task,
    [program = '', ...args]: string[],
    more: { env?: object; input?: string } = {},
  ): Promise<Said> {
    const own = { ...NO_PROMPTS, GIT_CONFIG_PARAMETERS: NO_HOOKS, LC_ALL: 'C', ...more.env };
    const env = { ...withoutGitPlaces(this.options.environment), ...own };
    const child = spawn(program, args, { cwd: checkout.repository, env, detached: true });
    const said = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text) => {
        said[name] = (said[name] + text).slice(-KEPT_CHARACTERS);
      });
    }
    child.stdin.on('error', () => {}).end(more.input);
    return new Promise((resolve) => {
      const finish = (isOk: boolean, note = ''): void => {
        clearTimeout(timer);
        resolve({ isOk, stdout: said.stdout, stderr: withoutLogins(said.stderr) + note });
      };
      const timer = setTimeout(() => {
        endProcessGroup(child);
        finish(false, `\nIt was stopped after ${TIMEOUT_MS / 60_000} minutes.`);
      }, TIMEOUT_MS);
      child.on('error', (error) => finish(false, errorMessage(error))).on('close', (code) => finish(code === 0));
    });
  }
}
