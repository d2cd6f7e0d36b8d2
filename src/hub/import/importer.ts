import type { Database } from 'bun:sqlite';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { asObject, asString } from '../../../protocol/json.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import { savedWorkerIn } from '../config/saved-files.ts';
import { initialProgress, type Progress } from '../sessions/session.ts';
import { EntryRows } from '../store/entry-rows.ts';
import { Meta } from '../store/meta.ts';
import { SessionRows } from '../store/session-rows.ts';
import { type OldEntry, readEventLog } from './event-log.ts';
import { type HubFile, readHubFile } from './hub-file.ts';
import { sessionRecord } from './records.ts';

const IMPORTED_AT = 'importedAt';

function advance(progress: Progress, { body }: OldEntry, at: number): void {
  if (body.kind !== 'event') return;
  if (body.workerId !== progress.workerId) {
    Object.assign(progress, { workerId: body.workerId, sequence: 0 });
    progress.stats.incarnations++;
  }
  progress.sequence = body.sequence ?? progress.sequence;
  progress.lastRunId = body.runId || progress.lastRunId;
  progress.lastEvent = { name: body.event, at };
  progress.stats.events++;
}

/** Refuses a damaged `hub.json` before this hub has put any file of its own beside it. */
export function checkUnusedDirectory(dataDir: string): void {
  if (!existsSync(join(dataDir, 'hub.db'))) readHubFile(dataDir);
}

/** Takes over the sessions of the original hub from its `hub.json` and event logs, which it only reads. */
export class Importer {
  readonly #meta: Meta;
  /** `null` once the import is done, whatever becomes of the file. */
  readonly #file: HubFile | null;

  constructor(
    private readonly db: Database,
    private readonly settings: Settings,
  ) {
    this.#meta = new Meta(db);
    this.#file = this.#meta.getNumber(IMPORTED_AT) === undefined ? readHubFile(settings.dataDir) : null;
  }

  /** Where any port would do, the listeners then try the ones that the surviving workers dial. */
  rememberPorts(): void {
    for (const { id, process } of this.#file?.sessions ?? []) {
      const worker = process?.state === 'running' ? savedWorkerIn(this.#directoryOf(id)) : undefined;
      const urls = {
        main: worker?.client.endpoint,
        tools: worker?.hub_remote_call?.endpoint,
        mock: asObject(asObject(worker?.providers[this.settings.mock.profile]).endpoint).base_url,
      };
      for (const [name, url] of Object.entries(urls)) {
        const port = Number(URL.parse(asString(url))?.port);
        if (port > 0) this.#meta.setNumber(`port.${name}`, port);
      }
    }
  }

  /** Imports everything or nothing. Nothing else may use the database meanwhile. */
  async run(logger: Logger): Promise<void> {
    if (!this.#file) return;
    for (const id of this.#file.skipped) logger.warn(`hub.json: skipped the invalid, reserved or repeated id ${id}`);
    this.db.run('BEGIN IMMEDIATE');
    try {
      const { sessions, entries } = await this.#copy(this.#file, logger);
      this.#meta.setNumber(IMPORTED_AT, Date.now());
      this.db.run('COMMIT');
      logger.info(`imported ${sessions} sessions with ${entries} log entries from the original hub`);
    } catch (cause) {
      if (this.db.inTransaction) this.db.run('ROLLBACK');
      throw new HubError('storage_error', `nothing was imported from hub.json: ${errorMessage(cause)}`, { cause });
    }
  }

  async #copy(file: HubFile, logger: Logger): Promise<{ sessions: number; entries: number }> {
    const sessionRows = new SessionRows(this.db);
    const entryRows = new EntryRows(this.db);
    const taken = new Set(sessionRows.all().map(({ id }) => id));
    const first = this.#meta.getNumber('cursor') ?? 0;
    let cursor = first;
    let sessions = 0;
    for (const saved of file.sessions) {
      if (taken.has(saved.id)) {
        logger.warn(`hub.json: skipped "${saved.id}", since this hub has a session of that name`);
        continue;
      }
      const directory = this.#directoryOf(saved.id);
      const record = sessionRecord(saved, directory, this.settings);
      const key = sessionRows.insert(saved.id, record);
      const progress = initialProgress();
      const path = join(directory, 'events.jsonl');
      let at = record.createdAt;
      try {
        for await (const entry of readEventLog(directory)) {
          at = entry.at ?? at;
          entryRows.insert(++cursor, key, at, JSON.stringify(entry.body));
          advance(progress, entry, at);
        }
      } catch (cause) {
        throw new Error(`${path}: ${errorMessage(cause)}`, { cause });
      }
      sessionRows.saveProgress(key, progress);
      sessions++;
    }
    this.#meta.setNumber('cursor', cursor);
    return { sessions, entries: cursor - first };
  }

  #directoryOf(id: string): string {
    return join(this.settings.dataDir, 'sessions', id);
  }
}
