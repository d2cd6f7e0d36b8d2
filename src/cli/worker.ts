import { parseArgs } from 'node:util';
import { CONFINED_JOB_FLAG } from '../../protocol/confined-job.ts';
import { isId } from '../../protocol/ids.ts';
import { POD_ENDED, POD_FLAG } from '../../protocol/kubernetes.ts';
import { STANDBY_FLAG } from '../../protocol/standby.ts';
import { errorMessage } from '../../protocol/text.ts';
import { VERSION } from '../../protocol/version.ts';
import { HOOK_FLAG } from '../agents/hook.ts';
import type { WorkerStart } from '../worker/main.ts';
import { HOLDER_FLAG, holdSandbox } from '../worker/sandbox/holder.ts';

const HELP = `Usage: simplex-hub worker --config FILE --session ID [--threads N]

Runs the built-in worker for one session. A hub normally starts it for you.

Options:
  -c, --config FILE  the worker's YAML (default: config.yaml)
  -s, --session ID   1 to 128 letters, digits, "_" or "-"
  -t, --threads N    accepted for the C++ worker's sake; runs never overlap
      --version      print the version
  -h, --help         print this help`;

/** Flags, messages and exit codes are the C++ worker's, so that either can stand in for the other. */
export async function main(args: string[]): Promise<number> {
  return serve(args);
}

async function standBy(): Promise<number> {
  const [{ warmUp }, { takeAssignment }] = await Promise.all([
    import('../worker/main.ts'),
    import('../worker/standby.ts'),
  ]);
  const { probe } = await warmUp();
  const args = await takeAssignment();
  const code = args ? await serve(args, { probe }) : 0;
  // It removes its own files.
  await probe;
  return code;
}

async function serve(args: string[], start: Pick<WorkerStart, 'signalReason' | 'probe'> = {}): Promise<number> {
  try {
    if (args[0] === HOLDER_FLAG) {
      await holdSandbox(args.slice(1));
      return 0;
    }
    if (args[0] === STANDBY_FLAG) return await standBy();
    if (args[0] === HOOK_FLAG) return await (await import('../worker/acp/hook-server.ts')).runHook(args[1]);
    if (args[0] === CONFINED_JOB_FLAG) {
      await (await import('../worker/sandbox/confined-job.ts')).runConfinedJob();
      return 0;
    }
    if (args[0] === POD_FLAG)
      return await (await import('./pod.ts')).runInPod(args.slice(1), (rest) =>
        serve(rest, { signalReason: POD_ENDED }),
      );
    const { runWorker } = await import('../worker/main.ts');
    const { values } = parseArgs({
      args,
      options: {
        config: { type: 'string', short: 'c', default: 'config.yaml' },
        session: { type: 'string', short: 's', default: '' },
        threads: { type: 'string', short: 't', default: '1' },
        version: { type: 'boolean' },
        help: { type: 'boolean', short: 'h' },
      },
    });
    if (values.help || values.version) {
      console.log(values.help ? HELP : VERSION);
      return 0;
    }
    if (!isId(values.session)) throw new Error('--session needs 1 to 128 letters, digits, "_" or "-"');
    if (!/^0*[1-9]\d*$/.test(values.threads)) throw new Error('--threads needs a positive whole number');
    await runWorker({ ...start, configPath: values.config, sessionId: values.session });
    return 0;
  } catch (error) {
    console.error(`Worker: ${errorMessage(error)}`);
    return 1;
  }
}
