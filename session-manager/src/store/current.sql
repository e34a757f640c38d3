-- The current format, which a new database starts in, since that is faster than altering tables.
-- The steps from `v1.sql` on give the same tables, and explain the columns.

CREATE TABLE sessions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    parent_id TEXT,
    root_id TEXT NOT NULL,
    handle TEXT NOT NULL,
    agent TEXT NOT NULL,
    model TEXT,
    title TEXT,
    cwd TEXT NOT NULL,
    additional_directories TEXT NOT NULL DEFAULT '[]',
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    runs INTEGER NOT NULL DEFAULT 0,
    running_since INTEGER,
    worked_ms INTEGER NOT NULL DEFAULT 0,
    outcome TEXT,
    label TEXT,
    is_mirror INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX sessions_by_root ON sessions (root_id);
CREATE INDEX sessions_by_parent ON sessions (parent_id, handle) WHERE parent_id IS NOT NULL;
CREATE INDEX listed ON sessions (updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX listed_by_cwd ON sessions (cwd, updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX running ON sessions (key) WHERE parent_id IS NULL AND running_since IS NOT NULL;

CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    root INTEGER NOT NULL,
    session INTEGER NOT NULL,
    at INTEGER NOT NULL,
    body TEXT NOT NULL,
    block INTEGER,
    start INTEGER,
    span INTEGER NOT NULL DEFAULT 0,
    is_prompt INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX events_by_root ON events (root);
CREATE INDEX events_by_session ON events (session);
CREATE INDEX events_by_block ON events (block) WHERE block IS NOT NULL;
CREATE INDEX prompts ON events (root) WHERE is_prompt;

CREATE TABLE notes (
    seq INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    topic TEXT NOT NULL,
    restarts INTEGER NOT NULL,
    body TEXT NOT NULL,
    block INTEGER,
    start INTEGER
) STRICT;
CREATE INDEX notes_by_topic ON notes (session, topic);
CREATE INDEX notes_by_block ON notes (block) WHERE block IS NOT NULL;

CREATE TABLE blocks (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    data BLOB NOT NULL
) STRICT;

CREATE TABLE requests (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    root_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    message TEXT,
    expires_at INTEGER NOT NULL,
    is_taken INTEGER NOT NULL DEFAULT 0,
    answer TEXT
) STRICT;
