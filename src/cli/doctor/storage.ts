import { existsSync, readdirSync, statfsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { configKindSchema } from '../../../protocol/launch-config.ts';
import { shellQuote } from '../../../protocol/shell-quoting.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { MAX_CONFIG_BYTES, valueOrThrow } from '../../hub/config/problems.ts';
import { checkConfig } from '../../hub/config/review.ts';
import { describeRefusal, requireWritable } from '../../hub/store/data-directory.ts';
import { databaseFault, examineDatabase } from '../../hub/store/database.ts';
import { isOutOfSpace } from '../../hub/store/faults.ts';
import { checkWholeDatabase } from '../../hub/store/integrity.ts';
import { isDirectory, readTextFile } from '../../system/files.ts';
import { type Finding, findingsFor } from './finding.ts';

const LOW_SPACE_MIB = 256;

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

export function checkDataDirectory(dataDir: string): Finding[] {
  const { ok, warn, fail } = findingsFor('data directory');
  const existing = nearestExisting(dataDir);
  if (!isDirectory(existing))
    return [fail(`${existing} is not a directory`, 'move it away, or choose another --data-dir')];
  try {
    requireWritable(existing);
  } catch (error) {
    const fix = 'give your user access to it, or choose another --data-dir';
    return [fail(`you cannot write to ${describeRefusal(error)}`, fix)];
  }

  const findings: Finding[] = [];
  const { bavail, bsize } = statfsSync(existing);
  const freeMib = Math.floor((bavail * bsize) / 2 ** 20);
  if (freeMib < LOW_SPACE_MIB) {
    findings.push(
      warn(`only ${freeMib} MiB are free at ${existing}`, 'free some space, such as by deleting old sessions'),
    );
  }
  if (existing === dataDir && statSync(dataDir).mode & 0o077) {
    findings.push(warn(`other users can look into ${dataDir}`, `chmod 700 ${shellQuote(dataDir)}`));
  }
  const database = join(dataDir, 'hub.db');
  try {
    examineDatabase(database, checkWholeDatabase);
  } catch (error) {
    const { problem, fix } = databaseFault(database, error);
    if (!isOutOfSpace(error)) findings.push(fail(`${database}: ${problem}`, fix));
    else
      findings.push(warn(`the disk is too full to check ${database}`, 'start the hub, and prune or delete sessions'));
  }
  return findings.length > 0 ? findings : [ok(existing === dataDir ? dataDir : `${dataDir} will be created`)];
}

/** The library's files, which can be edited behind the hub's back. */
export function checkSavedConfigurations(dataDir: string): Finding[] {
  const { ok, warn } = findingsFor('configurations');
  const files = configKindSchema.options.flatMap((kind) => {
    const folder = join(dataDir, 'configs', kind);
    const names = isDirectory(folder) ? readdirSync(folder) : [];
    const extension = kind === 'launch' ? '.jsonc' : '.yaml';
    return names.filter((name) => name.endsWith(extension)).map((name) => ({ kind, path: join(folder, name) }));
  });
  const faults = files.flatMap(({ kind, path }) => {
    try {
      valueOrThrow(path, checkConfig(kind, readTextFile(path, MAX_CONFIG_BYTES) ?? ''));
      return [];
    } catch (error) {
      return [warn(errorMessage(error), "correct the file, in an editor or the panel's configuration page")];
    }
  });
  return faults.length > 0 ? faults : [ok(files.length > 0 ? `${files.length} saved, all valid` : 'none saved yet')];
}
