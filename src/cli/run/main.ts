import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import type { ConfirmMode } from '../../../protocol/content.ts';
import type { Entry } from '../../../protocol/entries.ts';
import type { PromptOutcome } from '../../../protocol/requests.ts';
import type { Session, SessionSpec } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { follow } from '../../../router/client/follow.ts';
import { submit } from '../../../router/client/prompt.ts';
import { createLocalClient } from '../../../router/local-client.ts';
import { mountRouter } from '../../../router/serve/mount.ts';
import { loadSettings } from '../../hub/config/settings.ts';
import type { Standby } from '../../hub/launch/interface/launcher.ts';
import { type RunningHub, startHub } from '../../hub/wiring/hub.ts';
import { createLogger } from '../../system/logger.ts';
import { parseArguments } from '../common/arguments.ts';
import { inert } from '../common/entry-text.ts';
import { jsonText, printNote } from '../common/output.ts';
import { approvalHandler, findTerminal } from '../request/answers.ts';
import { requireSandbox } from '../request/auto-mode.ts';
import { introduceCheckout, printCheckoutNews } from '../request/checkout.ts';
import { Ending, EXIT, usageError } from '../request/ending.ts';
import { readPrompt } from '../request/input.ts';
import { printProgress, printResult, type RequestResult, resultOf, resultOfError } from '../request/report.ts';
import { allowsAny, conflictWithAuto, rulesFor } from '../request/rule-flags.ts';
import { leaveBranch, settleCheckout } from './branch.ts';
import { type RunFlags, runCommand } from './flags.ts';
import { LogPrinter } from './log-printer.ts';
import { continueRun, latestRun, newRunId, readRunSpec, requireKey } from './session.ts';

/** A run that is being abandoned does not wait out a patient stop ladder. */
const STOP_TIMEOUT_MS = 5000;

type Job = {
  flags: RunFlags;
  settings: Settings;
  spec: SessionSpec;
  text: string;
  mode: ConfirmMode;
  terminal: Readable | null;
  ending: Ending;
};

/** Nobody could look at them in place. A checkout's are the only copy of its work, so they take large files too. */
function temporaryCheckpoints(limits: Settings['checkpoints']): Settings['checkpoints'] {
  return { ...limits, inPlace: false, maxFileBytes: Math.max(limits.maxFileBytes, Math.floor(limits.maxBytes / 2)) };
}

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
    worker: { ...worker, endpoints: {}, stopTimeoutMs: Math.min(worker.stopTimeoutMs, STOP_TIMEOUT_MS) },
    checkpoints: flags.dataDir ? settings.checkpoints : temporaryCheckpoints(settings.checkpoints),
    forceKillProcessGroup: true,
  };
}

async function readJob(flags: RunFlags, given: string, ending: Ending, dataDir: string): Promise<Job> {
  const conflict = flags.confirm === 'auto' ? conflictWithAuto(flags) : null;
  if (conflict) throw usageError(conflict);
  const spec = await readRunSpec(flags);
  let settings: Settings;
  try {
    settings = privateSettings(flags, dataDir);
  } catch (error) {
    throw usageError(errorMessage(error));
  }
  const { text, usedStdin } = await readPrompt(given, flags, settings.limits.maxMessageBytes, ending);
  const terminal = findTerminal(flags.confirm, usedStdin);
  return { flags, settings, spec, text, mode: flags.confirm ?? (terminal ? 'ask' : 'deny'), terminal, ending };
}

function startPrivateHub(settings: Settings, standby?: Standby): Promise<RunningHub> {
  const logger = createLogger('error', (line) => process.stderr.write(line));
  return startHub({ settings, logger, mount: mountRouter, tethered: true, standby });
}

/** A session keeps its model, and only a hub that was started for it serves the scripted one. */
async function startHubFor({ flags, settings }: Job, standby?: Standby): Promise<RunningHub> {
  const hub = await startPrivateHub(settings, standby);
  if (!flags.continue || settings.mock.enabled) return hub;
  const latest = await latestRun(createLocalClient(hub.services), settings.dataDir).catch(() => null);
  if (latest?.spec.provider !== settings.mock.profile) return hub;
  await hub.stop({ keepWorkers: false });
  return startPrivateHub(privateSettings({ ...flags, mock: true }, settings.dataDir), standby);
}

function deniesAll(mode: ConfirmMode, flags: RunFlags): boolean {
  return mode === 'deny' && !allowsAny(flags);
}

/** The mode is set every time and the rules end with the hub, so a continued run inherits neither. */
async function setPolicy(client: HubClient, session: Session, { flags, mode, ending }: Job): Promise<void> {
  const { id } = session;
  for (const rule of rulesFor(flags)) await client.approval.addRule.mutate({ ...rule, temporary: true });
  // Deny mode comes before allow rules, so with those the calls left over are denied as prompts instead.
  // It would also deny the setup command that --approve-setup names, so with that it begins with the run.
  const isDenying = deniesAll(mode, flags) && flags.approveSetup === undefined;
  await client.session.setConfirmMode.mutate({ id, mode: isDenying ? 'deny' : 'ask' });
  if (mode === 'auto') await requireSandbox(client, await client.session.get.query({ id }), ending.signal);
}

/** Until this is stored, or if it cannot be, the approval handler gives the same answers. */
function storeMode(client: HubClient, id: string, mode: ConfirmMode): Promise<unknown> {
  return client.session.setConfirmMode.mutate({ id, mode }).catch(() => {});
}

async function runPrompt(
  client: HubClient,
  id: string,
  { flags, text, mode, terminal, ending }: Job,
): Promise<PromptOutcome> {
  const { signal } = ending;
  const { requestId } = await submit(client, { id, text, signal, requestId: newRunId() });
  const stopped = new AbortController();
  let isUnexplained = mode === 'deny' && !flags.confirm && !allowsAny(flags);
  const show = (entry: Entry): void => {
    printProgress(entry);
    if (!isUnexplained || entry.kind !== 'approval' || entry.state !== 'decided' || entry.decision !== 'denied') return;
    isUnexplained = false;
    printNote('simplex-hub: there is no terminal to ask at; let calls run with --confirm auto, or with --allow');
  };
  let wasAdmitted = false;
  return follow(client, {
    id,
    requestId,
    signal: AbortSignal.any([signal, stopped.signal]),
    withdrawIfUnstartable: true,
    onApproval: approvalHandler(client, { mode, terminal, approveSetup: flags.approveSetup }),
    onEntry: flags.json ? undefined : show,
    onRequest({ request, hold }) {
      // Only now: if this process is killed, the next hub runs a prompt that still waits, without the deny rules.
      const isLoose = mode === 'approve' || mode === 'auto';
      const isDue = isLoose || (deniesAll(mode, flags) && flags.approveSetup !== undefined);
      if (isDue && request.state === 'admitted' && !wasAdmitted) void storeMode(client, id, mode);
      wasAdmitted ||= request.state === 'admitted';
      // Nobody will start a private hub's worker again.
      if (hold?.reason === 'stopped' && request.state !== 'admitted') stopped.abort();
    },
  });
}

/** `onWork` hears whether the data directory holds work that is nowhere else. */
async function runInSession(client: HubClient, job: Job, onWork: (isHeld: boolean) => void): Promise<RequestResult> {
  const { flags, spec, ending, settings } = job;
  if (!flags.continue) await requireKey(client, spec, settings);
  const session = await (flags.continue
    ? continueRun(client, job)
    : client.session.create.mutate({ id: newRunId(), spec }));
  const { id, checkout } = session;
  onWork(checkout !== null);
  ending.insist = () => void client.session.kill.mutate({ id }).catch(() => {});
  const { latest } = await client.session.events.query({ id, limit: 1 });
  let isIntroduced = flags.continue;
  const linesOf = (entry: Entry): string[] => {
    const isSaid = !isIntroduced && entry.kind === 'notice' && entry.code === 'checkout';
    if (checkout && !isSaid) printCheckoutNews(entry);
    return flags.json ? [jsonText(entry)] : [];
  };
  const log = flags.json || checkout ? new LogPrinter(client, id, latest, linesOf) : null;
  const work = async (): Promise<RequestResult> => {
    if (checkout && !isIntroduced) await introduceCheckout(client, id);
    await setPolicy(client, session, job);
    isIntroduced = true;
    return resultOf(id, await runPrompt(client, id, job), ending.signal);
  };
  const outcome = await work().catch((error: unknown) => resultOfError(id, error));
  const noteFailure = (error: unknown): void => printNote(inert(`simplex-hub: ${errorMessage(error)}`));
  if (checkout) await settleCheckout(client, id).catch(noteFailure);
  await log?.finish();
  const result = checkout ? await leaveBranch(client, id, outcome, flags.dataDir ? null : settings.dataDir) : outcome;
  onWork(result.keptCheckout !== undefined);
  if (log?.failure) throw log.failure;
  return result;
}

/** Nothing is left running by the time that this resolves, and no temporary directory unless it holds work. */
async function runToEnd(flags: RunFlags, given: string, standby?: Standby): Promise<RequestResult> {
  using cleanup = new DisposableStack();
  const ending = new Ending();
  // Leaving at once would skip the clean-up.
  ending.insist = () => {};
  let holdsWork = false;
  const remove = (path: string): void => {
    if (holdsWork) printNote(inert(`simplex-hub: kept the data directory ${path}`));
    else rmSync(path, { recursive: true, force: true });
  };
  const dataDir = flags.dataDir ?? cleanup.adopt(mkdtempSync(join(tmpdir(), 'simplex-run-')), remove);
  const job = await readJob(flags, given, ending, dataDir);
  const hub = await startHubFor(job, standby);
  try {
    return await runInSession(createLocalClient(hub.services), job, (isHeld) => {
      holdsWork = isHeld;
    });
  } finally {
    await hub.stop({ keepWorkers: false, isDiscarded: !flags.dataDir && !holdsWork });
  }
}

export async function runCommandLine(args: string[], standby?: Standby): Promise<number> {
  const command = runCommand();
  const early = parseArguments(command, args, EXIT.usage);
  if (early !== undefined) return early;
  const flags = command.opts<RunFlags>();
  const result = await runToEnd(flags, command.args[0] ?? '', standby).catch((error: unknown) =>
    resultOfError(null, error),
  );
  return printResult(result, flags.json ? 'json-line' : 'text');
}
