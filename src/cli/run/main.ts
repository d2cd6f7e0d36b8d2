import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import type { SessionSpec } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { createCaller } from '../../../router/caller.ts';
import { mountRouter } from '../../../router/serve/mount.ts';
import { splitCommand } from '../../hub/config/agents.ts';
import { loadSettings } from '../../hub/config/settings.ts';
import { isAlive } from '../../hub/sessions/process-record.ts';
import { type Hub, startHub } from '../../hub/wiring/hub.ts';
import { isDirectory, resolveUserPath } from '../../system/files.ts';
import { createLogger } from '../../system/logger.ts';
import { parseArguments } from '../common/arguments.ts';
import { onInterrupt } from '../common/interrupt.ts';
import { printNote } from '../common/output.ts';
import { readPrompt } from '../common/questions.ts';
import { answerApprovals } from './confirm.ts';
import { EXIT, type RunFlags, runCommand } from './flags.ts';
import { RunReport } from './follow.ts';

/** A run that is being abandoned does not wait out a patient stop ladder. */
const STOP_TIMEOUT_MS = 5000;

type Job = { flags: RunFlags; prompt: string; spec: SessionSpec; terminal: Readable | null };

function privateSettings(flags: RunFlags, dataDir: string): Settings {
  const settings = loadSettings({ config: flags.config, dataDir, mock: flags.mock }, process.cwd());
  const { listen, panel, toolRequests, mock, worker } = settings;
  return {
    ...settings,
    listen: { ...listen, port: 0 },
    publicUrl: '',
    panel: { ...panel, token: randomUUID() },
    toolRequests: { ...toolRequests, port: 0 },
    mock: { ...mock, listen: mock.listen.replace(/\d+$/, '0') },
    worker: { ...worker, stopTimeoutMs: Math.min(worker.stopTimeoutMs, STOP_TIMEOUT_MS) },
    forceKillProcessGroup: true,
  };
}

/** A relative program is meant from here, not from the workspace in which the agent starts. */
async function agentCommand(line: string): Promise<string[]> {
  const [program = '', ...args] = await splitCommand(line);
  return [program.includes('/') ? resolve(program) : program, ...args];
}

async function readJob(flags: RunFlags, given: string): Promise<Job> {
  const workspace = resolveUserPath('.', flags.workspace ?? '.');
  if (!isDirectory(workspace)) throw new Error(`the workspace ${workspace} is not a directory`);
  if (flags.acp !== undefined && (flags.baseUrl || flags.mock)) {
    throw new Error('--acp runs an agent that has its own model, so it cannot go with --base-url or --mock');
  }
  const acp = flags.acp === undefined ? undefined : { command: await agentCommand(flags.acp) };
  if (flags.baseUrl && !flags.model) throw new Error('--base-url needs --model');
  if (flags.baseUrl && flags.mock) throw new Error('give --base-url or --mock, not both');
  const { prompt, terminal } = await readPrompt(given, flags.confirm);
  return { flags, prompt, terminal, spec: { workspace, acp, baseUrl: flags.baseUrl, model: flags.model } };
}

/** Resolves with the exit code when the run ends, or with `undefined` when the signal is aborted first. */
async function runPrompt({ services }: Hub, job: Job, signal: AbortSignal): Promise<number | undefined> {
  const hub = createCaller(services, signal);
  const id = `run-${new Date().toISOString().replace(/\D/g, '').slice(0, 14)}-${randomUUID().slice(0, 4)}`;
  const mode = job.flags.confirm ?? (job.terminal ? 'ask' : 'deny');
  await hub.session.create({ id, spec: job.spec });
  const { allow = [], deny = [] } = job.flags;
  for (const rule of [...deny, ...allow]) {
    // A bare prefix means the shell, which another agent knows under another name.
    const tool = job.spec.acp && rule.tool === 'run_command' ? 'bash' : rule.tool;
    services.rules.add({ ...rule, tool }, { temporary: true });
  }
  // Deny mode comes before allow rules, so with those the calls left over are denied as prompts instead.
  await hub.session.setConfirmMode({ id, mode: mode === 'deny' && allow.length > 0 ? 'ask' : mode });
  await hub.session.start({ id });
  void answerApprovals(hub, mode, job.terminal);

  const session = services.sessions.get(id);
  await session.changed.until(() => session.live.connected || !isAlive(session.record.process), { signal });
  if (session.live.connected) await hub.session.send({ id, text: job.prompt });

  const report = new RunReport(job.flags.json ?? false);
  for await (const { entries } of services.log.follow(session.key, 0, signal)) {
    for (const entry of entries) report.add(entry);
    if (report.exitCode !== undefined) break;
  }
  if (report.exitCode === undefined) return undefined;
  await services.queries.answersSettled(session);
  services.writer.flush();
  for (const entry of (await hub.session.events({ id, after: report.cursor })).entries) report.add(entry);
  await report.finish();
  return report.exitCode;
}

async function runJob(job: Job, settings: Settings): Promise<number> {
  const ending = new AbortController();
  const logger = createLogger('error', (line) => process.stderr.write(line));
  let hub: Hub | undefined;
  onInterrupt(
    () => ending.abort(EXIT.interrupted),
    () => {
      for (const session of hub?.services.sessions.all() ?? []) void hub?.services.lifecycle.kill(session);
    },
  );
  const { timeout } = job.flags;
  if (timeout !== undefined) setTimeout(() => ending.abort(EXIT.timedOut), timeout * 1000);
  try {
    hub = await startHub({ settings, logger, mount: mountRouter, tethered: true });
    const exitCode = await runPrompt(hub, job, ending.signal);
    if (exitCode !== undefined) return exitCode;
    printNote(
      `simplex-hub: ${ending.signal.reason === EXIT.timedOut ? `timed out after ${timeout} s` : 'interrupted'}`,
    );
    return ending.signal.reason;
  } finally {
    ending.abort();
    await hub?.stop({ keepWorkers: false });
  }
}

export async function main(args: string[]): Promise<number> {
  const command = runCommand();
  const early = parseArguments(command, args, EXIT.usage);
  if (early !== undefined) return early;
  const flags = command.opts<RunFlags>();
  using cleanup = new DisposableStack();
  let job: Job;
  let settings: Settings;
  try {
    job = await readJob(flags, command.args[0] ?? '');
    const remove = (path: string): void => rmSync(path, { recursive: true, force: true });
    const dataDir = flags.dataDir ?? cleanup.adopt(mkdtempSync(join(tmpdir(), 'simplex-run-')), remove);
    settings = privateSettings(flags, dataDir);
  } catch (error) {
    printNote(`simplex-hub: ${errorMessage(error)}`);
    return EXIT.usage;
  }
  return await runJob(job, settings);
}
