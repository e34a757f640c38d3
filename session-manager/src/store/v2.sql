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
