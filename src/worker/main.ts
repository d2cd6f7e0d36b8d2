import { PARENT_PID_VARIABLE } from '../../protocol/extensions.ts';
import { exists } from './processes/reaper.ts';
import { loadWorkerSettings } from './settings/load.ts';
import { Worker } from './worker.ts';

const PARENT_POLL_MS = 200;

function watchParent(pid: number, onGone: () => void): void {
  // A killed parent keeps its pid until someone reaps it, but loses its children at once.
  const direct = process.ppid === pid;
  setInterval(() => {
    if (direct ? process.ppid !== pid : !exists(pid)) onGone();
  }, PARENT_POLL_MS);
}

/** Runs a worker until it is told to stop. Rejects with the reason for any other end. */
export async function runWorker(configPath: string, sessionId: string): Promise<void> {
  const settings = loadWorkerSettings(configPath);
  const Chosen = settings.acp
    ? (await import('./acp/acp-engine.ts')).AcpEngine
    : (await import('./model/model-engine.ts')).ModelEngine;
  const worker = new Worker(settings, sessionId, (host) => new Chosen(host));
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => worker.stop());
  const parent = Number(process.env[PARENT_PID_VARIABLE]);
  if (parent > 0) watchParent(parent, () => worker.stop());
  await worker.serve();
}
