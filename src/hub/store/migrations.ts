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
];
