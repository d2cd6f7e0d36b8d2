/** Runs one command of the hub's under the policy of an agent's own, such as the check of a landing. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { ConfinedJob, ConfinedJobAnswer, ConfinedJobNews } from '../../../protocol/confined-job.ts';
import { linesOf } from '../../system/lines.ts';
import type { CallVerdict } from '../wire/confirm.ts';
import type { AskNetwork } from './network/gate.ts';
import { probeSandbox } from './probe.ts';
import { SessionSandbox } from './sandbox.ts';

function tell(news: ConfinedJobNews): void {
  process.stdout.write(`${JSON.stringify(news)}\n`);
}

async function runIn(
  sandbox: SessionSandbox,
  { command, seenAs }: ConfinedJob,
  abandoned: Promise<void>,
): Promise<void> {
  const argv = ['/bin/sh', '-c', command];
  const { wrapped, confinement } = await sandbox.confine({
    argv,
    cwd: seenAs,
    seenAs,
    inherited: process.env,
    given: {},
    policy: sandbox.policy(),
    command,
  });
  const [program = '', ...args] = wrapped.argv;
  const child = spawn(program, args, { cwd: '/', env: {}, stdio: ['ignore', 2, 2, ...wrapped.fds], detached: true });
  wrapped[Symbol.dispose]();
  void abandoned.then(() => sandbox.endAll('the check was stopped'));
  await once(child, 'exit');
  await confinement.settle();
  const advice = child.exitCode === 0 ? [] : confinement.gitAdvice('');
  for (const note of [...confinement.takeNotes(), ...advice]) console.error(note);
  tell({ type: 'exit', exitCode: child.exitCode });
}

export async function runConfinedJob(): Promise<void> {
  const lines = linesOf(process.stdin);
  const job: ConfinedJob = JSON.parse((await lines.next()).value ?? '');
  const asked: ((verdict: CallVerdict) => void)[] = [];
  const ask: AskNetwork = (question, withdrawn) =>
    new Promise((resolve) => {
      withdrawn.addEventListener('abort', () => resolve({ decision: 'cancelled' }));
      tell({ type: 'network', id: asked.push(resolve) - 1, question });
    });
  const hearAnswers = async (): Promise<void> => {
    for await (const line of lines) {
      const { id, refusal }: ConfinedJobAnswer = JSON.parse(line);
      asked[id]?.(
        refusal === null ? { decision: 'approved', access: 'confined' } : { decision: 'denied', reason: refusal },
      );
    }
  };
  const abandoned = hearAnswers();
  const paths = { workspace: job.workspace, config: '', state: '' };
  const owner = { paths, cacheOf: job.cacheOf, client: { endpoint: '' }, security: {} };
  // The job's output has the notes of its one command.
  const sandbox = new SessionSandbox(owner, ask, () => {});
  await sandbox.start(probeSandbox());
  sandbox.setRules(job.rules);
  const { report } = sandbox;
  if (!report.available) return tell({ type: 'no-sandbox', reason: report.reason });
  try {
    await runIn(sandbox, job, abandoned);
  } finally {
    await sandbox.close();
  }
}
