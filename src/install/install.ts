import { join } from 'node:path';
import { unpack } from './archive.ts';
import { resolveDestination } from './destination.ts';
import { downloadArchive } from './download.ts';
import { checkHost, checkStartup } from './host.ts';
import { type DownloadProgress, withDeadline } from './http.ts';
import { type Permissions, readInstallation, recordInstallation, shouldInstall, treeFault } from './installation.ts';
import { findRelease, type Release, type ReleaseServer } from './release.ts';
import { Workspace } from './workspace.ts';

const TRANSFER_MS = 300_000;

export type Reporter = { say: (line: string) => void; progress: (progress: DownloadProgress) => void };

export type InstallOptions = Permissions & {
  directory: string;
  version?: string;
  server: ReleaseServer;
  home: string;
  cwd: string;
  /** Aborts preparation. Publication, once begun, finishes or rolls back. */
  signal: AbortSignal;
  reporter: Reporter;
};

export type Installed = { destination: string; version: string; changed: boolean };

/** Builds a verified tree under `stage` and returns its path. */
async function prepare(release: Release, stage: string, { signal, reporter }: InstallOptions): Promise<string> {
  const file = join(stage, release.archiveName);
  reporter.say(`Downloading ${release.archiveName}`);
  await withDeadline({ task: 'downloading and unpacking', ms: TRANSFER_MS, signal }, async (bounded) => {
    await downloadArchive(release, file, { signal: bounded, onProgress: reporter.progress });
    reporter.say('Checksum verified; unpacking');
    await unpack({ file, root: release.root, into: stage, signal: bounded });
  });
  const tree = join(stage, release.root);
  const fault = treeFault(tree);
  if (fault) throw new Error(`the release is incomplete: ${fault}`);
  await checkStartup(tree, signal);
  recordInstallation(tree, release.version);
  return tree;
}

/** Installs a release of the C++ worker. When this throws, the tree that was there is still there. */
export async function installWorker(options: InstallOptions): Promise<Installed> {
  const { signal, reporter } = options;
  const warn = (message: string): void => reporter.say(`Warning: ${message}`);
  await checkHost(signal);
  const destination = resolveDestination(options.directory, options);
  const release = await findRelease(options.server, options.version, signal);

  using workspace = new Workspace(destination);
  if (workspace.rollBack()) reporter.say('Rolled back an installation that was cut short');
  await workspace.sweep(warn);

  const changed = shouldInstall(readInstallation(destination), release.version, options);
  if (changed) {
    try {
      const tree = await prepare(release, workspace.stage(), options);
      signal.throwIfAborted();
      workspace.publish(tree);
    } finally {
      await workspace.sweep(warn);
    }
  } else {
    const fault = treeFault(destination);
    if (fault) throw new Error(`the installed v${release.version} is damaged: ${fault}; --reinstall replaces it`);
  }
  return { destination, version: release.version, changed };
}
