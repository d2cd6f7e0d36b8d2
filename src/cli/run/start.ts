import { StandbyWorker } from './standby.ts';

/** Starts the worker's process first, so that it loads and probes its sandbox while the hub's modules load. */
export async function main(args: string[]): Promise<number> {
  await using standby = args.includes('--help') ? undefined : new StandbyWorker();
  const { runCommandLine } = await import('./main.ts');
  return await runCommandLine(args, standby);
}
