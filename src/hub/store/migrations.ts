/** `PRAGMA user_version` counts the steps applied. A released step is never edited: add another. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

  -- A recreated session gets a new key, so it inherits nothing from the one deleted.
  CREATE TABLE sessions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL
  ) STRICT;

  -- Rewritten with every batch of events, so it is kept apart from the larger session record.
  CREATE TABLE progress (session INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;

  CREATE TABLE entries (
    cursor INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    at INTEGER NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX entries_by_session ON entries (session);

  -- What a fork or send was answered, so that a repeat has no second effect. The caller is a session's key.
  CREATE TABLE receipts (
    caller INTEGER NOT NULL,
    key TEXT NOT NULL,
    digest TEXT NOT NULL,
    at INTEGER NOT NULL,
    result TEXT NOT NULL,
    UNIQUE (caller, key)
  ) STRICT;

  -- Prompts put to a person and not yet decided. Any row found at start was cut off by a crash.
  CREATE TABLE open_prompts (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

  -- Names its session by id only, because it outlives the session.
  CREATE TABLE audit (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    type TEXT NOT NULL,
    session_id TEXT,
    approval_id TEXT UNIQUE,
    delivery TEXT,
    record TEXT NOT NULL
  ) STRICT;
  CREATE INDEX audit_by_session ON audit (session_id);
  CREATE INDEX audit_undelivered ON audit (delivery) WHERE delivery = 'pending';

  -- A private tmux server and its terminals. A deleted session's row stays until its server is known to be gone.
  CREATE TABLE tmux_servers (label TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

  CREATE TABLE rules (id TEXT PRIMARY KEY, session INTEGER, record TEXT NOT NULL) STRICT;

  -- The token totals of a session's pruned entries.
  CREATE TABLE pruned (session INTEGER PRIMARY KEY, tokens TEXT NOT NULL) STRICT;

  CREATE TRIGGER session_deleted AFTER DELETE ON sessions BEGIN
    DELETE FROM rules WHERE session = old.key;
    DELETE FROM pruned WHERE session = old.key;
  END;

  -- Holds no text and no positions, only which entries have which runs of three characters.
  CREATE VIRTUAL TABLE search USING fts5 (text, tokenize = trigram, content = '', contentless_delete = 1, detail = none);
  -- Left on, FTS5 rewrites the index over and over in the middle of a large delete. The indexer does it once, after.
  INSERT INTO search (search, rank) VALUES ('deletemerge', 0);
  CREATE TRIGGER entry_deleted AFTER DELETE ON entries
  WHEN old.cursor <= (SELECT CAST(value AS INTEGER) FROM meta WHERE name = 'search') BEGIN
    DELETE FROM search WHERE rowid = old.cursor;
  END;
  `,
  `
  -- Messages, continues and compacts, from the moment that the hub takes them. An open one has not ended.
  CREATE TABLE requests (
    position INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    id TEXT NOT NULL,
    open INTEGER NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (session, id)
  ) STRICT;
  CREATE INDEX requests_by_session ON requests (session, open);

  -- The words of a request for as long as it may have to be sent. Apart, since a record changes often and is small.
  CREATE TABLE request_inputs (session INTEGER NOT NULL, id TEXT NOT NULL, input TEXT NOT NULL, UNIQUE (session, id)) STRICT;

  CREATE TRIGGER session_requests_deleted AFTER DELETE ON sessions BEGIN
    DELETE FROM requests WHERE session = old.key;
    DELETE FROM request_inputs WHERE session = old.key;
  END;

  -- A session's files at one moment. The content is in its git directory, under checkpoints/.
  CREATE TABLE checkpoints (session INTEGER NOT NULL, id INTEGER NOT NULL, record TEXT NOT NULL, UNIQUE (session, id)) STRICT;
  CREATE TRIGGER session_checkpoints_deleted AFTER DELETE ON sessions BEGIN
    DELETE FROM checkpoints WHERE session = old.key;
  END;

  -- A session's last landing, and the step of one that is under way.
  CREATE TABLE landings (session INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
  CREATE TRIGGER session_landing_deleted AFTER DELETE ON sessions BEGIN
    DELETE FROM landings WHERE session = old.key;
  END;

  -- The exact text of a project's setup or check command, once a person has approved it for that repository.
  CREATE TABLE approved_commands (
    repository TEXT NOT NULL,
    purpose TEXT NOT NULL,
    command TEXT NOT NULL,
    UNIQUE (repository, purpose, command)
  ) STRICT;

  -- What a parent reads of a live subagent's log: a short copy, bounded however long the log grows.
  CREATE TABLE primary_entries (
    cursor INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    at INTEGER NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX primary_entries_by_session ON primary_entries (session);
  CREATE TRIGGER session_primary_deleted AFTER DELETE ON sessions BEGIN
    DELETE FROM primary_entries WHERE session = old.key;
  END;
  -- In version 1 a subagent's log held no more than that.
  INSERT INTO primary_entries
  SELECT * FROM entries WHERE session IN (SELECT key FROM sessions WHERE record ->> '$.parent' IS NOT NULL);

  -- Version 1 kept a session's latest requests in its record, up to their admission. The log has the rest.
  WITH
    old AS MATERIALIZED (
      SELECT sessions.key AS session, each.key AS place, each.value AS request, each.value ->> '$.requestId' AS id,
             (SELECT value ->> '$.summary' FROM json_each(record, '$.parent.outcomes')
              WHERE value ->> '$.request_id' = each.value ->> '$.requestId') AS summary
      FROM sessions, json_each(record, '$.requests') AS each),
    logged AS MATERIALIZED (
      SELECT session, body ->> '$.requestId' AS id,
             min(cursor) FILTER (WHERE body ->> '$.kind' = 'input') AS first,
             max(body ->> '$.runId') FILTER (WHERE body ->> '$.event' = 'input_admitted') AS run,
             max(body ->> '$.workerId') AS worker,
             max(cursor) FILTER (WHERE body ->> '$.event' = 'model_response') AS answer,
             max(cursor) FILTER (WHERE body ->> '$.event' = 'run_finished') AS last,
             max(at) FILTER (WHERE body ->> '$.event' = 'run_finished') AS finished_at,
             max(body ->> '$.data.status') FILTER (WHERE body ->> '$.event' = 'run_finished') AS status,
             max(CAST(body ->> '$.data.error' AS TEXT)) FILTER (WHERE body ->> '$.event' = 'run_finished') AS error
      FROM entries WHERE (session, body ->> '$.requestId') IN (SELECT session, id FROM old) GROUP BY 1, 2),
    joined AS (
      SELECT *, last IS NULL AND request ->> '$.state' <> 'rejected' AND (request ->> '$.sentAt') >=
             (SELECT iif(record ->> '$.process.exitedAt' IS NULL, coalesce(record ->> '$.process.startedAt', 0), 1e18)
              FROM sessions WHERE key = session) AS open
      FROM old LEFT JOIN logged USING (session, id))
  INSERT INTO requests (session, id, open, record)
  SELECT session, id, open, json_set(request,
    '$.delivery', 'queue', '$.preview', NULL, '$.queuedAt', request ->> '$.sentAt',
    '$.state', CASE WHEN last IS NOT NULL THEN 'finished'
                    WHEN open OR request ->> '$.state' = 'rejected' THEN request ->> '$.state' ELSE 'unknown' END,
    '$.confirmMode', iif(open AND request ->> '$.state' <> 'admitted', request ->> '$.confirmMode', NULL),
    '$.endedAt', iif(open, NULL, coalesce(finished_at, request ->> '$.settledAt', request ->> '$.sentAt')),
    '$.status', CASE WHEN status IN ('completed', 'cancelled', 'exchange_limit', 'failed') THEN status
                     WHEN last IS NOT NULL THEN 'unknown' END,
    '$.detail', coalesce(substr(error, 1, 1024), request ->> '$.detail'),
    '$.runId', run, '$.workerId', coalesce(worker, ''), '$.summary', summary,
    '$.firstCursor', first, '$.lastCursor', iif(open, NULL, coalesce(last, first)), '$.answerCursor', answer)
  FROM joined ORDER BY session, place;

  UPDATE sessions SET record = json_set(json_remove(record, '$.requests', '$.parent.outcomes'),
    '$.title', (SELECT nullif(trim(substr(replace(replace(ltrim(body ->> '$.content[0].raw'), char(13), ''), char(10), ' '), 1, 80)), '')
                FROM entries WHERE session = key AND body ->> '$.kind' = 'input' AND body ->> '$.content[0].type' = 'text'
                ORDER BY cursor LIMIT 1),
    '$.archived', json('false'), '$.modelOptions', json('{}'), '$.hold', NULL, '$.startedElsewhere', json('false'),
    '$.deleting', json('false'), '$.earlierWorkers', json('[]'));
  UPDATE sessions SET record = json_set(
    json_remove(record, '$.process.pid', '$.process.pidStartTime', '$.process.bootId', '$.process.pidFile', '$.process.container'),
    '$.process.automatic', json('false'),
    '$.process.ref', json_object(
      'kind', iif(record ->> '$.process.container' IS NULL, 'process', 'container'),
      'container', record -> '$.process.container',
      'host', json_object(
        'pid', record ->> '$.process.pid',
        'pidStartTime', record ->> '$.process.pidStartTime',
        'bootId', record ->> '$.process.bootId',
        'pidFile', iif(record ->> '$.process.state' = 'starting', record ->> '$.process.pidFile', NULL))))
  WHERE record ->> '$.process' IS NOT NULL;
  `,
  `
  CREATE TABLE tokens (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

  -- Devices and webhooks, what waits to be sent to them, and the key that push services know this hub by.
  CREATE TABLE channels (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
  CREATE TABLE deliveries (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
  CREATE TABLE push_keys (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
  `,
];
