CREATE TABLE sessions (
    key        INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT NOT NULL UNIQUE,
    cwd        TEXT NOT NULL,
    title      TEXT NOT NULL DEFAULT '',
    parent     INTEGER REFERENCES sessions ON DELETE CASCADE,
    created_ms INTEGER NOT NULL,
    updated_ms INTEGER NOT NULL,
    -- A run has started and not finished. At start-up that means a crash.
    is_open    INTEGER NOT NULL DEFAULT 0,
    -- Events after this seq are not searchable yet; NULL when all are.
    indexed_to INTEGER
);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE INDEX open_sessions ON sessions (key) WHERE is_open;
CREATE INDEX unindexed_sessions ON sessions (key) WHERE indexed_to IS NOT NULL;

-- The key is the session's key times 2^32 plus the seq, so a session is one range of keys and
-- an append touches no index.
CREATE TABLE events (
    key  INTEGER PRIMARY KEY,
    json TEXT NOT NULL
);

-- What a file held before a tool replaced it (NULL: no file), and a digest of what it held after.
CREATE TABLE snapshots (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq     INTEGER NOT NULL,
    path    BLOB NOT NULL,
    after   TEXT NOT NULL,
    before  BLOB
);
CREATE INDEX snapshots_by_session ON snapshots (session);

-- The rowid is the event's key.
CREATE VIRTUAL TABLE search USING fts5 (text, content = '', contentless_delete = 1);
