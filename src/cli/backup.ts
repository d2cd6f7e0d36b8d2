import { mkdtempSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type BackupReport, OUTSIDE_SETTINGS_NAME, refuseExisting, writeBackup } from '../hub/backup/backup.ts';
import { findSettingsFile, loadSettings, type SettingsFlags } from '../hub/config/settings.ts';
import { describeRefusal } from '../hub/store/data-directory.ts';
import { isOutOfSpace } from '../hub/store/faults.ts';
import { isDirectory, resolveUserPath } from '../system/files.ts';
import { defineCommand, parseArguments } from './common/arguments.ts';
import { onInterrupt } from './common/interrupt.ts';
import { printLines, printNote } from './common/output.ts';

function makeScratch(folder: string): string {
  if (!isDirectory(folder)) throw new Error(`there is no folder ${folder}; create it first`);
  try {
    return mkdtempSync(join(folder, '.simplex-backup-'));
  } catch (cause) {
    throw new Error(`cannot write to ${folder} (${describeRefusal(cause)}); choose another folder`, { cause });
  }
}

function notesOn(report: BackupReport, outsideSettings: string | null): string[] {
  const { damagedTables, passedOver, ownWorkspaces } = report;
  return [
    "Workspaces and workers' logs are not in it. Messages that were waiting are, and will run after a restore.",
    ...(outsideSettings ? [`${outsideSettings} is in it as ${OUTSIDE_SETTINGS_NAME}`] : []),
    ...damagedTables.map((name) => `lost, as they could not be read: rows of ${name}`),
    ...ownWorkspaces.map((path) => `left out, though it holds files: ${path}`),
    ...passedOver.map((path) => `left out, as a link or special file: ${path}`),
  ];
}

export async function main(args: string[]): Promise<number> {
  const command = defineCommand('backup')
    .description('Saves sessions, settings and keys to a new .tar.gz file. The hub may be running.')
    .argument('<file>')
    .option('-c, --config <file>', "the hub's settings file")
    .option('--data-dir <dir>', "the hub's data directory (default: ~/.simplex/hub)")
    .option('--salvage', 'save what can be read of a damaged database')
    .addHelpText(
      'after',
      '\nTo restore, unpack it into an empty directory and start the hub there.\n\nExample:\n  simplex-hub backup hub.tar.gz',
    );
  const early = parseArguments(command, args, 2);
  if (early !== undefined) return early;
  const flags = command.opts<SettingsFlags & { salvage?: boolean }>();
  const { dataDir } = loadSettings(flags, process.cwd());
  const { path: settingsPath } = findSettingsFile(flags, process.cwd());
  const isInside = ['hub.config.jsonc', 'hub.config.json'].some((name) => join(dataDir, name) === settingsPath);
  const outsideSettings = isInside ? null : settingsPath;
  const file = resolveUserPath(process.cwd(), command.args[0] ?? '');
  refuseExisting(file);
  if (['sessions', 'subagents', 'configs'].some((name) => file.startsWith(`${join(dataDir, name)}/`))) {
    throw new Error(`${file} is in a folder that is being saved; choose another`);
  }

  const scratch = makeScratch(dirname(file));
  const removeScratch = (): void => rmSync(scratch, { recursive: true, force: true });
  const abandon = (): never => {
    removeScratch();
    process.exit(130);
  };
  onInterrupt(abandon, abandon);
  try {
    const report = await writeBackup({ dataDir, outsideSettings, file, scratch, salvage: flags.salvage ?? false });
    const sessions = report.sessions === 1 ? '1 session' : `${report.sessions} sessions`;
    await printLines([`saved ${sessions} to ${file} (${Math.ceil(report.bytes / 1024)} KiB)`]);
    for (const note of notesOn(report, outsideSettings)) printNote(note);
    return 0;
  } catch (cause) {
    if (!isOutOfSpace(cause)) throw cause;
    throw new Error(`the disk that holds ${dirname(file)} is too full; no backup was made`, { cause });
  } finally {
    removeScratch();
  }
}
