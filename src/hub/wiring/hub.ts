import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { registerHub } from '../../system/hub-registry.ts';
import { tryLock } from '../../system/lock.ts';
import type { Logger } from '../../system/logger.ts';
import { replaceUserFile } from '../../system/replace-file.ts';
import { addressFilePath, type HubAddress, readAddressFile, resolvePanelToken } from '../config/address-file.ts';
import { authority } from '../config/endpoints.ts';
import type { Standby } from '../launch/interface/launcher.ts';
import { mainRoutes, type OperatorApi } from '../routes/main-routes.ts';
import { toolRoutes } from '../routes/tool-routes.ts';
import { isAlive } from '../sessions/process-record.ts';
import { Checkpoints } from '../store/checkpoints.ts';
import { prepareDataDirectory } from '../store/data-directory.ts';
import { announceDatabase, openDatabase } from '../store/database.ts';
import { describeDamage, describeFullDisk, isDamage, isOutOfSpace } from '../store/faults.ts';
import { StorageWatch } from '../store/integrity.ts';
import { Meta } from '../store/meta.ts';
import { borrowReserveIfTight } from '../store/reserve.ts';
import { bindListeners } from './bind.ts';
import { createServices, type Services } from './services.ts';

export type HubOptions = {
  settings: Settings;
  logger: Logger;
  mount(services: Services): OperatorApi;
  /** For a private hub: its workers end with it, so it takes over none, nor their ports. */
  tethered?: boolean;
  /** For its first worker. */
  standby?: Standby;
};

export type RunningHub = {
  services: Services;
  address: HubAddress;
  /** With `isDiscarded` the caller is about to delete the data directory, so nothing more need reach the disk. */
  stop(options: { keepWorkers: boolean; isDiscarded?: boolean }): Promise<void>;
};

function lockDataDirectory(dataDir: string): () => void {
  const release = tryLock(join(dataDir, 'hub.lock'));
  if (release) return release;
  const other = readAddressFile(dataDir);
  const where = other ? ` (pid ${other.pid}, ${other.url})` : '';
  throw new HubError('unavailable', `another hub${where} is using ${dataDir}; stop it or choose another --data-dir`);
}

/** Starts a hub. If any step fails, the earlier ones are undone. */
export async function startHub(options: HubOptions): Promise<RunningHub> {
  const dataDir = prepareDataDirectory(options.settings.dataDir);
  const path = join(dataDir, 'hub.db');
  try {
    return await startIn({ ...options, settings: { ...options.settings, dataDir } });
  } catch (cause) {
    if (isDamage(cause)) throw new HubError('storage_error', describeDamage(path, errorMessage(cause)), { cause });
    if (isOutOfSpace(cause)) throw new HubError('storage_error', describeFullDisk(path), { cause });
    throw cause;
  }
}

async function startIn({ settings, logger, mount, tethered = false, standby }: HubOptions): Promise<RunningHub> {
  await using cleanup = new AsyncDisposableStack();
  const { dataDir } = settings;
  const original = existsSync(join(dataDir, 'hub.json')) ? await import('../import/importer.ts') : null;
  original?.checkUnusedDirectory(dataDir);
  announceDatabase(join(dataDir, 'hub.db'));
  cleanup.defer(lockDataDirectory(dataDir));
  using reserve = borrowReserveIfTight(dataDir);
  if (reserve)
    logger.warn(`the disk that holds ${dataDir} is full or nearly so; prune or delete sessions to make room`);

  const db = cleanup.adopt(openDatabase(join(dataDir, 'hub.db')), (opened) => opened.close());
  const importer = original && new original.Importer(db, settings);
  importer?.rememberPorts();
  const token = resolvePanelToken(settings);
  const meta = tethered ? null : new Meta(db);
  const { main, tools, addresses } = await bindListeners(settings, { meta, logger, cleanup });
  registerHub({ dataDir, settingsFile: settings.file, ports: [addresses.main.port, addresses.tools.port] });
  // With the ports ours, the original hub is no longer running and writing to its files.
  await importer?.run(logger);
  const services = createServices({ settings, logger, db, addresses, token, tethered, standby });
  const { sessions, supervisor, lifecycle, gate } = services;
  cleanup.defer(() => {
    services.dispatcher.close();
    services.delegation.close();
    supervisor.close();
    gate.refuseNew();
    services.approvals.close();
    services.links.close();
    services.indexer.close();
    services.notify.close();
    services.tokens.close();
    sessions.shelf.close();
    services.writer.close();
    gate.terminateAll();
  });
  cleanup.defer(() => {
    services.terminals.stop();
    return services.terminalSockets.close();
  });

  cleanup.adopt(new Checkpoints(db, services.writer), (checkpoints) => checkpoints.close());

  services.approvals.resume();
  // Whoever started a private hub is at its terminal.
  if (!tethered) services.notify.start();
  services.restorer.resume();
  await supervisor.adopt();
  const adopted = sessions.inUse().filter((session) => isAlive(session.record.process));
  if (tethered && adopted.length > 0) {
    throw new HubError('unavailable', `${dataDir} has running workers; start the hub there and stop them first`);
  }
  await services.landing.landings.resume();
  services.delegation.resume();
  await lifecycle.resume();
  services.runCheckpoints.resume();
  services.checkouts.resume();
  services.podKeeper.resume();
  services.releaser.resume();
  services.dispatcher.resume();
  sessions.shelf.open();

  const api = cleanup.adopt(mount(services), (mounted) => mounted.close());
  main.serve(mainRoutes(services, api));
  tools.serve(toolRoutes(services));

  const url = `http://${authority(addresses.main)}/`;
  const address = {
    url,
    panelUrl: settings.publicUrl ? settings.publicUrl.replace(/\/*$/, '/') : url,
    token,
    pid: process.pid,
  };
  // On a full disk, the file that a killed hub left makes room for this one.
  rmSync(addressFilePath(dataDir), { force: true });
  replaceUserFile(addressFilePath(dataDir), `${JSON.stringify(address)}\n`);
  cleanup.defer(() => {
    // If the directory was deleted meanwhile, another hub may be using its path.
    if (readAddressFile(dataDir)?.pid === process.pid) rmSync(addressFilePath(dataDir), { force: true });
  });

  // A private hub is too short-lived to need a reserve, or to get through a check.
  if (!tethered) {
    const warn = (error: unknown): void => logger.warn(`cannot look after ${dataDir}: ${errorMessage(error)}`);
    cleanup.adopt(new StorageWatch(db, services.writer, warn), (watch) => watch.close());
  }

  const running = cleanup.move();
  return {
    services,
    address,
    async stop({ keepWorkers, isDiscarded }) {
      services.dispatcher.close();
      services.setup.close();
      await services.landing.landings.close();
      await lifecycle.close(keepWorkers);
      await services.runCheckpoints.settled();
      if (isDiscarded) db.run('PRAGMA synchronous = OFF');
      await running.disposeAsync();
    },
  };
}
