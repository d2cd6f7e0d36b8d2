import type { Database } from 'bun:sqlite';
import type { Settings } from '../../../protocol/settings.ts';
import type { Logger } from '../../system/logger.ts';
import { Access } from '../access/access.ts';
import { environmentWithout } from '../access/environment.ts';
import { Redactor } from '../access/redactor.ts';
import { Tokens } from '../access/tokens.ts';
import type { Addresses } from '../config/endpoints.ts';
import { Keys } from '../config/keys.ts';
import { Library } from '../config/library.ts';
import { variablesOf } from '../config/providers.ts';
import { SessionFiles } from '../config/session-files.ts';
import { SessionExport } from '../export/session-export.ts';
import { Storage } from '../export/storage.ts';
import type { Standby } from '../launch/interface/launcher.ts';
import { Indexer } from '../search/indexer.ts';
import { Search } from '../search/search.ts';
import { Log } from '../sessions/log.ts';
import { Sessions } from '../sessions/registry.ts';
import { AuditRows } from '../store/audit-rows.ts';
import { EntryRows } from '../store/entry-rows.ts';
import { Meta } from '../store/meta.ts';
import { RecordRows } from '../store/record-rows.ts';
import { RequestRows } from '../store/request-rows.ts';
import { SearchRows } from '../store/search-rows.ts';
import { SessionRows } from '../store/session-rows.ts';
import { UsageRows } from '../store/usage-rows.ts';
import { Writer } from '../store/writer.ts';

export type Foundation = {
  settings: Settings;
  logger: Logger;
  db: Database;
  addresses: Addresses;
  token: string;
  /** Workers end with this process instead of outliving it. */
  tethered: boolean;
  standby?: Standby;
};

/** The services that only keep and read what is stored. They know nothing of workers. */
export function createGround({ settings, logger, db, addresses, token }: Foundation) {
  const { dataDir, limits } = settings;
  const environment = environmentWithout(token);

  const writer = new Writer(db, logger);
  const audit = new AuditRows(db);
  const entryRows = new EntryRows(db);
  const meta = new Meta(db);
  const pageLimit = { entries: limits.transcriptEvents, bytes: limits.transcriptBytes };
  const log = new Log(entryRows, writer, meta, pageLimit);
  const requestRows = new RequestRows(db);
  const sessions = new Sessions({ rows: new SessionRows(db), requestRows, writer, dataDir }, log);

  const keys = new Keys(dataDir, environment);
  const library = new Library(settings);
  const files = new SessionFiles({ settings, library, keys, addresses });

  const searchRows = new SearchRows(db);
  const indexer = new Indexer({ rows: searchRows, log, writer, sessions, logger });

  const tokens = new Tokens({ rows: new RecordRows(db, 'tokens'), writer, audit });
  const access = new Access({ settings, token, tokens });
  const keyNames = Object.values(settings.providerProfiles).flatMap(variablesOf);
  const redactor = new Redactor({ sessions, otherSecrets: () => [token, ...keys.secrets(keyNames)] });
  return {
    ...{ environment, writer, audit, entryRows, requestRows, meta, log, sessions },
    ...{ keys, library, files, indexer, tokens, access, redactor },
    search: new Search(searchRows, indexer),
    exports: new SessionExport(entryRows),
    storage: new Storage({ rows: new UsageRows(db), search: searchRows, indexer, sessions, writer }),
  };
}
