-- Format version 2. An event or a note of an unknown kind is kept, and shown as a notice.

-- Records of one session that were written together: lines of JSON in one zstd frame. What the
-- user saw and what the model was told are mostly the same text, which a frame holds once.
-- A fork shares the blocks of its source.
CREATE TABLE blocks (
    key  INTEGER PRIMARY KEY AUTOINCREMENT,
    data BLOB NOT NULL
) STRICT;

-- With a `block`, `body` is empty, and the record is that block's line that starts at byte `start`.
ALTER TABLE events ADD COLUMN block INTEGER;
ALTER TABLE events ADD COLUMN start INTEGER;
ALTER TABLE notes ADD COLUMN block INTEGER;
ALTER TABLE notes ADD COLUMN start INTEGER;
CREATE INDEX events_by_block ON events (block) WHERE block IS NOT NULL;
CREATE INDEX notes_by_block ON notes (block) WHERE block IS NOT NULL;

-- Streamed text is merged into its first row, whose record is then `[event, cuts]`. Each cut is a
-- piece's `[seq, at, bytes]`, the first two less those of the piece before. `seq + span` is the
-- last piece's `seq`, and `span` is under 1,000.
ALTER TABLE events ADD COLUMN span INTEGER NOT NULL DEFAULT 0;

-- What people call a child: its agent's name, `#`, and its number among that agent's children.
ALTER TABLE sessions ADD COLUMN label TEXT;
UPDATE sessions SET label = agent || '#' || number
FROM (SELECT key, row_number() OVER (PARTITION BY root_id, agent ORDER BY key) AS number
      FROM sessions WHERE parent_id IS NOT NULL) AS numbered
WHERE sessions.key = numbered.key;
-- 1 for a child that another program runs, and only tells us about.
ALTER TABLE sessions ADD COLUMN is_mirror INTEGER NOT NULL DEFAULT 0;
CREATE INDEX running ON sessions (key) WHERE parent_id IS NULL AND running_since IS NOT NULL;

-- 1 for the user's prompt, which opens a turn.
ALTER TABLE events ADD COLUMN is_prompt INTEGER NOT NULL DEFAULT 0;
UPDATE events SET is_prompt = 1 WHERE body GLOB '{"prompt":*';
CREATE INDEX prompts ON events (root) WHERE is_prompt;

-- What one process asks of the one that runs a session. The sender deletes its row.
CREATE TABLE requests (
    key        INTEGER PRIMARY KEY AUTOINCREMENT,
    root_id    TEXT NOT NULL,
    session_id TEXT NOT NULL,
    -- The text of a message, or NULL for a cancel.
    message    TEXT,
    -- After this, the sender no longer waits, and the request is not carried out.
    expires_at INTEGER NOT NULL,
    is_taken   INTEGER NOT NULL DEFAULT 0,
    -- Empty for a success, else the reason for the refusal.
    answer     TEXT
) STRICT;
