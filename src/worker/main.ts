import { PARENT_PID_VARIABLE } from '../../protocol/extensions.ts';
import { unsealVariables } from '../system/sealed.ts';
import type { Engine, EngineHost } from './engine/engine.ts';
import { exists } from './processes/reaper.ts';
import { type ProbeResult, probeSandbox } from './sandbox/probe.ts';
import { loadWorkerSettings, type WorkerSettings } from './settings/load.ts';
import { Worker } from './worker.ts';

const PARENT_POLL_MS = 200;

/** A run that a signal cuts off gives `signalReason`. */
export type WorkerStart = {
  configPath: string;
  sessionId: string;
  signalReason?: string;
  probe?: Promise<ProbeResult>;
};

function watchParent(pid: number, onGone: () => void): void {
  // A killed parent keeps its pid until someone reaps it, but loses its children at once.
  const direct = process.ppid === pid;
  setInterval(() => {
    if (direct ? process.ppid !== pid : !exists(pid)) onGone();
  }, PARENT_POLL_MS);
}

async function loadEngine({
  acp,
}: WorkerSettings): Promise<new (host: EngineHost, probe: Promise<ProbeResult>) => Engine> {
  if (acp) return (await import('./acp/acp-engine.ts')).AcpEngine;
  return (await import('./model/model-engine.ts')).ModelEngine;
}

/** Does all that a start needs no session for. The probe goes to `runWorker`, or else must be waited for. */
export async function warmUp(): Promise<{ probe: Promise<ProbeResult> }> {
  const probe = probeSandbox();
  await import('./model/model-engine.ts');
  return { probe };
}

/** The probe's two steps run beside the reading of the settings and of the session's files. */
async function createWorker({ configPath, sessionId, probe: early }: WorkerStart): Promise<Worker> {
  const underWay = Promise.withResolvers<void>();
  const probe = early ?? probeSandbox(underWay.resolve);
  if (early) underWay.resolve();
  try {
    const settings = loadWorkerSettings(configPath);
    unsealVariables(process.env, new URL(settings.client.endpoint).searchParams.get('token') ?? '');
    await Promise.race([underWay.promise, probe]);
    const EngineOfKind = await loadEngine(settings);
    return new Worker(settings, sessionId, (host) => new EngineOfKind(host, probe));
  } catch (error) {
    // It removes its own files.
    await probe;
    throw error;
  }
}

/** Runs a worker until it is told to stop. Rejects with the reason for any other end. */
export async function runWorker(start: WorkerStart): Promise<void> {
  const worker = await createWorker(start);
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => worker.stop(start.signalReason));
  const parent = Number(process.env[PARENT_PID_VARIABLE]);
  if (parent > 0) watchParent(parent, () => worker.stop());
  await worker.serve();
}
