import { Approvals } from '../approvals/approvals.ts';
import { AuditTrail } from '../approvals/audit.ts';
import { Modes } from '../approvals/modes.ts';
import { PolicyFeed } from '../approvals/policy-feed.ts';
import { ApprovalRecorder } from '../approvals/recorder.ts';
import { RemoteGuard } from '../approvals/remote-guard.ts';
import { Rules } from '../approvals/rules.ts';
import { Sites } from '../approvals/sites.ts';
import { TrustedServers } from '../approvals/trusted-servers.ts';
import { WorkspaceActivity } from '../checkouts/activity.ts';
import { Checkouts } from '../checkouts/checkouts.ts';
import { GitRunner } from '../checkouts/git/runner.ts';
import { lookBeforeCall } from '../checkouts/look-before-call.ts';
import { ProjectCommands } from '../checkouts/project.ts';
import { Rest } from '../checkouts/rest.ts';
import { Restorer } from '../checkouts/restorer.ts';
import { Review } from '../checkouts/review.ts';
import { Rewinder } from '../checkouts/rewinder.ts';
import { RunCheckpoints } from '../checkouts/run-checkpoints.ts';
import { Setup } from '../checkouts/setup.ts';
import { Claims } from '../claims/claims.ts';
import { sandboxSettingsOf } from '../config/sandbox.ts';
import { createDelegation } from '../delegation/delegation.ts';
import { createLandingServices } from '../landing/services.ts';
import { WorkerSlots } from '../launch/slots.ts';
import { Supervisor } from '../launch/supervisor.ts';
import { Lifecycle } from '../lifecycle/lifecycle.ts';
import { PodKeeper } from '../lifecycle/pod-keeper.ts';
import { Releaser } from '../lifecycle/releaser.ts';
import { Sleeper } from '../lifecycle/sleeper.ts';
import { Specs } from '../lifecycle/specs.ts';
import { Stopper } from '../lifecycle/stop.ts';
import { Updater } from '../lifecycle/updater.ts';
import { CallOutputs } from '../link/call-outputs.ts';
import { Links } from '../link/links.ts';
import { Queries } from '../link/queries.ts';
import { standingOf } from '../link/remote-call.ts';
import { Streams } from '../link/stream.ts';
import { WorkerGate } from '../link/worker-gate.ts';
import { createNotifyServices } from '../notify/services.ts';
import { Plans } from '../plans/plans.ts';
import { planRoutes } from '../plans/routes.ts';
import { Accounts } from '../runs/accounts.ts';
import { Budgets } from '../runs/budgets.ts';
import { Dispatcher } from '../runs/dispatcher.ts';
import { Outcomes } from '../runs/outcomes.ts';
import { Queue } from '../runs/queue.ts';
import { Requests } from '../runs/requests.ts';
import { Sender } from '../runs/sender.ts';
import { Tracker } from '../runs/tracker.ts';
import { followUnpromptedWork } from '../runs/unprompted.ts';
import { ancestorsOf, rootOf } from '../sessions/family.ts';
import type { SessionState } from '../sessions/session.ts';
import { Turns } from '../sessions/turns.ts';
import { CheckpointRows } from '../store/checkpoint-rows.ts';
import { RuleRows } from '../store/rule-rows.ts';
import { createTaskServices } from '../tasks/services.ts';
import { ServerRows } from '../terminal/rows.ts';
import { TerminalSockets } from '../terminal/sockets.ts';
import { Terminals } from '../terminal/terminals.ts';
import { TriesStarter } from '../tries/starter.ts';
import { Tries } from '../tries/tries.ts';
import { createGround, type Foundation } from './ground.ts';

/** Builds every service, each after those that it needs. */
export function createServices(foundation: Foundation) {
  const { settings, logger, db, addresses, tethered, standby } = foundation;
  const { dataDir, limits } = settings;
  const { entryRows, requestRows, meta, ...ground } = createGround(foundation);
  const { environment, writer, audit, log, sessions, keys, files, tokens, access, redactor } = ground;

  const gate = new WorkerGate(sessions, limits.maxMessageBytes);
  const links = new Links({ sessions, writer, logger, pingIntervalMs: limits.pingIntervalMs });
  const modes = new Modes({ sessions, log, writer, audit });
  const queries = new Queries({ sessions, links, logger, timeoutMs: limits.queryTimeoutMs });
  const streams = new Streams(links, log);

  const recorder = new ApprovalRecorder({ sessions, log, writer, audit });
  recorder.recover();
  const rules = new Rules({ rows: new RuleRows(db), sessions, writer, audit });
  const sites = new Sites(sessions, [dataDir, settings.file ?? dataDir]);
  new PolicyFeed({ sessions, links, rules, sites });
  const checkpointRows = new CheckpointRows(db);
  const approvals = new Approvals({
    trustedServers: new TrustedServers(checkpointRows, writer),
    rules,
    sites,
    sessions,
    recorder,
    audit,
    identityHoldMs: limits.confirmIdentityHoldMs,
    standingOf: (session, claim) => standingOf(links, session, claim),
    timeoutMsOf: (session) => files.confirmationTimeoutMs(session),
    beforeCall: (session, call, limitMs): Promise<void> | null =>
      lookBeforeCall({ sessions, checkouts }, { session, call, limitMs }),
  });

  const requests = new Requests({ sessions, rows: requestRows, log, writer });
  new Tracker({ sessions, requests, links, modes });
  const budgets = new Budgets({ sessions, links, defaultUsd: settings.budgetUsd });
  const accounts = new Accounts({ sessions, requests, links, budgets, writer, meta });
  const activity = new WorkspaceActivity(sessions, links);
  const git = new GitRunner(environment, dataDir);
  const claims = new Claims();
  const checkouts = new Checkouts({
    ...{ sessions, log, claims, git, dataDir },
    rows: checkpointRows,
    limits: settings.checkpoints,
    rest: new Rest({ sessions, queries }),
    activityOf: (session, since) => activity.of(session, since),
    whileAsleep: (session, use): Promise<boolean> => releaser.whileAsleep(session, use),
  });
  const projectCommands = new ProjectCommands({ rows: checkpointRows, approvals, writer });
  const setup = new Setup({ checkouts, commands: projectCommands, files, environment });
  const awaken = (session: SessionState): Promise<void> => lifecycle.awaken(session);
  const rewinder = new Rewinder({ links, awaken, timeoutMs: limits.queryTimeoutMs });
  const runCheckpoints = new RunCheckpoints({
    rewinder,
    sessions,
    requests,
    checkouts,
    setUp: (session) => setup.run(session),
  });
  const dispatcher = new Dispatcher({
    ...{ sessions, requests, links, approvals, writer },
    sender: new Sender({ sessions, requests, log, gate: runCheckpoints, budgets }),
    wake: (session): Promise<void> => lifecycle.wake(session),
    isPrivate: tethered,
  });
  const queue = new Queue({ requests, dispatcher, modes, maxMessageBytes: limits.maxMessageBytes });
  followUnpromptedWork({ links, sessions, queue });

  const supervisor = new Supervisor({ sessions, writer, logger, limits, tethered, standby });
  const { forceKillProcessGroup } = settings;
  const stopper = new Stopper({
    supervisor,
    links,
    stopTimeoutMs: settings.worker.stopTimeoutMs,
    forceKillProcessGroup,
    beforeStop: (session): Promise<void> => podKeeper.beforeStop(session),
  });
  const slots = new WorkerSlots(sessions, limits.maxWorkers);
  const planContext = {
    ...{ dataDir, keys, environment, tethered, mcpServers: settings.mcpServers },
    rootOf: (session: SessionState): SessionState => rootOf(sessions, session),
    lineOf: (session: SessionState): SessionState[] => [...ancestorsOf(sessions, session), session],
  };
  const delegation = createDelegation({
    ...{ settings, logger, db, writer, log, sessions, links, queue, queries, approvals, supervisor, slots },
    lifecycle: () => lifecycle,
  });
  const specs = new Specs({ sessions, files, requests, logger, cwd: process.cwd() });
  const turns = new Turns();
  const lifecycle: Lifecycle = new Lifecycle({
    family: delegation.hooks,
    sessions,
    files,
    supervisor,
    stopper,
    links,
    writer,
    logger,
    planContext,
    specs,
    turns,
    slots,
    checkouts,
  });

  const plans = new Plans();
  const remoteRoutes = new Map(Object.entries({ ...planRoutes(plans), ...delegation.routes }));

  const notify = createNotifyServices({
    ...{ db, settings, addresses, logger, writer },
    ...{ sessions, approvals, access, tokens, redactor },
  });
  const terminals = new Terminals({
    sessions,
    files,
    rows: new ServerRows(db),
    writer,
    logger,
    environment,
    pollMs: limits.terminalPollMs,
    tethered,
  });
  const terminalSockets = new TerminalSockets({ terminals, logger, pingIntervalMs: limits.pingIntervalMs });
  const podKeeper = new PodKeeper({
    ...{ sessions, checkouts, claims, supervisor, terminals },
    cancelRun: (session) => dispatcher.cancel(session),
  });
  const releaser: Releaser = new Releaser({
    sessions,
    lifecycle,
    checkouts,
    family: delegation.hooks,
    terminals,
    logger,
  });
  const { sleepAfterMs } = settings.worker;
  const isLanding = (session: SessionState): boolean => landing.landings.isUnderWay(session);
  const sleeper = new Sleeper({
    sessions,
    lifecycle,
    family: delegation.hooks,
    queries,
    files,
    terminals,
    logger,
    slots,
    sleepAfterMs,
    isLanding,
  });
  const review = new Review(checkouts);
  const startWorker = (session: SessionState): Promise<void> => lifecycle.wake(session, { evenIfHeld: true });
  const landing = createLandingServices({
    ...{ db, writer, log, audit, logger, sessions, queue, files, approvals, rules, sites, dataDir, environment },
    ...{
      checkouts,
      claims,
      review,
      runCheckpoints,
      commands: projectCommands,
      timeoutMs: settings.landing.checkTimeoutMs,
    },
    sandboxSettings: () => sandboxSettingsOf(settings, addresses),
    startWorker,
  });
  const restorer = new Restorer({
    sessions,
    checkouts,
    rewinder,
    runs: runCheckpoints,
    startWorker,
    descendantsOf: (session) => delegation.hooks.descendantsOf(session),
  });
  const family = delegation.hooks;
  const updater = new Updater({ sessions, specs, turns, lifecycle, family, queries, terminals, logger });
  const outcomes = new Outcomes({
    requests,
    log,
    writer,
    queries,
    afterRun: (session) => runCheckpoints.closed(session),
  });
  const tasks = createTaskServices({
    streams,
    ...{ sessions, log, links, requests, queue, files, keys, plans, checkouts, restorer, lifecycle, updater, git },
    rows: entryRows,
    cwd: process.cwd(),
  });

  return {
    ...ground,
    settings,
    logger,
    addresses,
    notify,
    gate,
    links,
    requests,
    accounts,
    queue,
    dispatcher,
    outcomes,
    queries,
    streams,
    callOutputs: new CallOutputs(links),
    approvals,
    rules,
    remoteGuard: new RemoteGuard({ rules, sites, recorder }),
    auditTrail: new AuditTrail(audit, writer),
    checkouts,
    projectCommands,
    setup,
    runCheckpoints,
    releaser,
    podKeeper,
    restorer,
    review,
    landing,
    supervisor,
    lifecycle,
    sleeper,
    updater,
    tasks,
    triesStarter: new TriesStarter({ sessions, lifecycle, queue, keyChanges: tasks.keyChanges }),
    tries: new Tries({ sessions, lifecycle, outcomes, landings: landing.landings }),
    terminals,
    terminalSockets,
    plans,
    delegation,
    remoteRoutes,
  };
}

export type Services = ReturnType<typeof createServices>;
