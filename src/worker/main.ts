import { PARENT_PID_VARIABLE } from '../../protocol/extensions.ts';
import { unsealVariables } from '../system/sealed.ts';
import type { Engine, EngineHost } from './engine/engine.ts';
import { exists } from './processes/reaper.ts';
import { probeSandbox } from './sandbox/probe.ts';
import { loadWorkerSettings, type WorkerSettings } from './settings/load.ts';
import { Worker } from './worker.ts';

const PARENT_POLL_MS = 200;

function watchParent(pid: number, onGone: () => void): void {
  // A killed parent keeps its pid until someone reaps it, but loses its children at once.
  const direct = process.ppid === pid;
  setInterval(() => {
    if (direct ? process.ppid !== pid : !exists(pid)) onGone();
  }, PARENT_POLL_MS);
}

async function loadEngine({ acp }: WorkerSettings): Promise<(host: EngineHost) => Engine> {
  // Begun first, so that it runs while the engine loads and the session's files are read.
  const probe = probeSandbox();
  if (acp) {
    const { AcpEngine } = await import('./acp/acp-engine.ts');
    return (host) => new AcpEngine(host, probe);
  }
  const { ModelEngine } = await import('./model/model-engine.ts');
  return (host) => new ModelEngine(host, probe);
}

/** Runs a worker until it is told to stop. Rejects with the reason for any other end. A run that a signal cuts off gives `signalReason`. */
export async function runWorker(configPath: string, sessionId: string, signalReason = ''): Promise<void> {
  const settings = loadWorkerSettings(configPath);
  unsealVariables(process.env, new URL(settings.client.endpoint).searchParams.get('token') ?? '');
  const worker = new Worker(settings, sessionId, await loadEngine(settings));
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => worker.stop(signalReason));
  const parent = Number(process.env[PARENT_PID_VARIABLE]);
  if (parent > 0) watchParent(parent, () => worker.stop());
  await worker.serve();
}
