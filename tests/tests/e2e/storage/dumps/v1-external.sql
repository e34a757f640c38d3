PRAGMA application_id = 1094930515;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE sessions (
    key           INTEGER PRIMARY KEY AUTOINCREMENT,
    id            TEXT NOT NULL UNIQUE,
    parent_id     TEXT,
    root_id       TEXT NOT NULL,
    -- The id by which the parent knows this child. A fork changes `id` and keeps this.
    handle        TEXT NOT NULL,
    agent         TEXT NOT NULL,
    model         TEXT,
    title         TEXT,
    cwd           TEXT NOT NULL,
    -- A JSON array of paths.
    additional_directories TEXT NOT NULL DEFAULT '[]',
    created_at    INTEGER NOT NULL,
    updated_at    INTEGER NOT NULL,
    -- How many turns or tasks have begun.
    runs          INTEGER NOT NULL DEFAULT 0,
    running_since INTEGER,
    worked_ms     INTEGER NOT NULL DEFAULT 0,
    -- How the last run ended, as JSON.
    outcome       TEXT
) STRICT;
INSERT INTO sessions VALUES(1,'01a2ae39-d8d2-72b2-a4d1-0d03097e9555',NULL,'01a2ae39-d8d2-72b2-a4d1-0d03097e9555','01a2ae39-d8d2-72b2-a4d1-0d03097e9555','lead','mock:worker','Ask both','/project','["/shared"]',1798219356378,1798219357097,2,NULL,701,'"completed"');
INSERT INTO sessions VALUES(2,'01a2ae39-d8f2-7387-97ef-8abd0796cc13','01a2ae39-d8d2-72b2-a4d1-0d03097e9555','01a2ae39-d8d2-72b2-a4d1-0d03097e9555','01a2ae39-d8f2-7387-97ef-8abd0796cc13','other',NULL,'review','/shared','[]',1798219356402,1798219356547,1,NULL,145,'"completed"');
INSERT INTO sessions VALUES(3,'01a2ae39-d98b-77c3-ab52-52e4b32e8524','01a2ae39-d8d2-72b2-a4d1-0d03097e9555','01a2ae39-d8d2-72b2-a4d1-0d03097e9555','01a2ae39-d98b-77c3-ab52-52e4b32e8524','explorer',NULL,'dig','/project','[]',1798219356556,1798219357074,1,NULL,518,'"completed"');
INSERT INTO sessions VALUES(4,'01a2ae39-db9f-77fd-9571-78b5d62a5228','01a2ae39-d8d2-72b2-a4d1-0d03097e9555','01a2ae39-d8d2-72b2-a4d1-0d03097e9555','01a2ae39-db9f-77fd-9571-78b5d62a5228','explorer',NULL,'look','/project','[]',1798219357087,1798219357095,1,NULL,8,'"completed"');
INSERT INTO sessions VALUES(5,'01a2ae39-dc5c-7081-833a-e6d2122160fc',NULL,'01a2ae39-dc5c-7081-833a-e6d2122160fc','01a2ae39-dc5c-7081-833a-e6d2122160fc','other',NULL,'Lead this','/project','[]',1798219357278,1798219357444,1,NULL,6,'"completed"');
CREATE TABLE events (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    root    INTEGER NOT NULL,
    session INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    body    TEXT NOT NULL
) STRICT;
INSERT INTO events VALUES(1,1,1,1798219356390,'{"prompt":[{"type":"text","text":"Ask both"}]}');
INSERT INTO events VALUES(2,1,1,1798219356390,'{"titled":"Ask both"}');
INSERT INTO events VALUES(3,1,2,1798219356402,'{"spawn_session_start":{"child_session_id":"01a2ae39-d8f2-7387-97ef-8abd0796cc13","source_name":"other","description":"review","prompt":"Please review","background":false,"round":0,"cwd":"/shared"}}');
INSERT INTO events VALUES(4,1,2,1798219356403,'{"tool_call_start":{"toolCallId":"start","title":"Start other","content":[{"type":"content","content":{"type":"text","text":"`other-agent` is another program, and is not sandboxed: it can edit files and run commands without asking."}}]}}');
INSERT INTO events VALUES(5,1,2,1798219356403,'{"permission_asked":"start"}');
INSERT INTO events VALUES(6,1,2,1798219356407,'{"permission_answered":"start"}');
INSERT INTO events VALUES(7,1,2,1798219356407,'{"tool_call_progress":{"toolCallId":"start","status":"completed"}}');
INSERT INTO events VALUES(8,1,2,1798219356546,'{"text":"From outside."}');
INSERT INTO events VALUES(9,1,2,1798219356547,'{"usage":{"input_tokens":0,"output_tokens":0,"cost":{"amount":0.25,"currency":"USD"},"context":[10,1000]}}');
INSERT INTO events VALUES(10,1,2,1798219356547,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(11,1,3,1798219356556,'{"spawn_session_start":{"child_session_id":"01a2ae39-d98b-77c3-ab52-52e4b32e8524","source_name":"explorer","description":"dig","prompt":"Please dig","background":true,"round":0}}');
INSERT INTO events VALUES(12,1,1,1798219356572,'{"tool_call_start":{"toolCallId":"call_3","title":"Wait for background tasks","status":"in_progress"}}');
INSERT INTO events VALUES(13,1,3,1798219357073,'{"text":"Dug."}');
INSERT INTO events VALUES(14,1,3,1798219357074,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(15,1,1,1798219357075,'{"tool_call_progress":{"toolCallId":"call_3","status":"completed"}}');
INSERT INTO events VALUES(16,1,1,1798219357081,'{"text":"Both answered."}');
INSERT INTO events VALUES(17,1,1,1798219357081,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(18,1,1,1798219357087,'{"prompt":[{"type":"text","text":"/explorer look"}]}');
INSERT INTO events VALUES(19,1,4,1798219357087,'{"spawn_session_start":{"child_session_id":"01a2ae39-db9f-77fd-9571-78b5d62a5228","source_name":"explorer","description":"look","prompt":"look","background":false,"round":0}}');
INSERT INTO events VALUES(20,1,4,1798219357095,'{"text":"Seen."}');
INSERT INTO events VALUES(21,1,4,1798219357095,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(22,1,1,1798219357096,'{"text":"Seen."}');
INSERT INTO events VALUES(23,1,1,1798219357097,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(24,5,5,1798219357438,'{"prompt":[{"type":"text","text":"Lead this"}]}');
INSERT INTO events VALUES(25,5,5,1798219357438,'{"titled":"Lead this"}');
INSERT INTO events VALUES(26,5,5,1798219357443,'{"text":"From outside."}');
INSERT INTO events VALUES(27,5,5,1798219357444,'{"usage":{"input_tokens":0,"output_tokens":0,"cost":{"amount":0.25,"currency":"USD"},"context":[10,1000]}}');
INSERT INTO events VALUES(28,5,5,1798219357444,'{"stream_complete":"completed"}');
CREATE TABLE notes (
    seq      INTEGER PRIMARY KEY,
    session  INTEGER NOT NULL,
    topic    TEXT NOT NULL,
    -- 1 if this note stands for all earlier ones of its topic.
    restarts INTEGER NOT NULL,
    body     TEXT NOT NULL
) STRICT;
INSERT INTO notes VALUES(1,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(2,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Ask both"}]}}');
INSERT INTO notes VALUES(3,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_1","name":"task","arguments":"{\"agent\": \"other\", \"prompt\": \"Please review\", \"description\": \"review\"}","seal":{"provider":"mock","data":{"extra_content":{"google":{"thought_signature":"seal-2"}}}}}]}}');
INSERT INTO notes VALUES(4,1,'conversation',0,'{"delegated":{"call_id":"call_1","session_id":"01a2ae39-d8f2-7387-97ef-8abd0796cc13"}}');
INSERT INTO notes VALUES(5,2,'acp:other',1,'{"owner":"01a2ae39-d8f2-7387-97ef-8abd0796cc13","session":"own","cost":0.0,"stamp":4164415647}');
INSERT INTO notes VALUES(6,2,'acp:other',1,'{"owner":"01a2ae39-d8f2-7387-97ef-8abd0796cc13","session":"own","cost":0.25,"stamp":2075274753}');
INSERT INTO notes VALUES(7,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_1","name":"task","text":"From outside.\n\nsession_id: 01a2ae39-d8f2-7387-97ef-8abd0796cc13","is_error":false}}');
INSERT INTO notes VALUES(8,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_2","name":"task","arguments":"{\"agent\": \"explorer\", \"prompt\": \"Please dig\", \"description\": \"dig\", \"background\": true}"}]}}');
INSERT INTO notes VALUES(9,1,'conversation',0,'{"delegated":{"call_id":"call_2","session_id":"01a2ae39-d98b-77c3-ab52-52e4b32e8524"}}');
INSERT INTO notes VALUES(10,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_2","name":"task","text":"The task is still running. Do not start it again; `task_wait` gives its result.\n\nsession_id: 01a2ae39-d98b-77c3-ab52-52e4b32e8524","is_error":false}}');
INSERT INTO notes VALUES(11,3,'conversation',0,'"turn"');
INSERT INTO notes VALUES(12,3,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please dig"}]}}');
INSERT INTO notes VALUES(13,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_3","name":"task_wait","arguments":"{}"}]}}');
INSERT INTO notes VALUES(14,3,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Dug."}]}}');
INSERT INTO notes VALUES(15,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_3","name":"task_wait","text":"Dug.\n\nsession_id: 01a2ae39-d98b-77c3-ab52-52e4b32e8524","is_error":false}}');
INSERT INTO notes VALUES(16,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Both answered."}]}}');
INSERT INTO notes VALUES(17,4,'conversation',0,'"turn"');
INSERT INTO notes VALUES(18,4,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"look"}]}}');
INSERT INTO notes VALUES(19,4,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Seen."}]}}');
INSERT INTO notes VALUES(20,1,'news',0,'"[Earlier, the user gave `explorer` this task directly: look\n\nIts result:\nSeen.\n\nsession_id: 01a2ae39-db9f-77fd-9571-78b5d62a5228]"');
INSERT INTO notes VALUES(21,5,'acp:other',1,'{"owner":"01a2ae39-dc5c-7081-833a-e6d2122160fc","session":"own","cost":0.0,"stamp":1101111210}');
INSERT INTO notes VALUES(22,5,'acp:other',1,'{"owner":"01a2ae39-dc5c-7081-833a-e6d2122160fc","session":"own","cost":0.25,"stamp":442894840}');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('sessions',5);
INSERT INTO sqlite_sequence VALUES('events',28);
CREATE INDEX sessions_by_root ON sessions (root_id);
CREATE INDEX sessions_by_parent ON sessions (parent_id, handle) WHERE parent_id IS NOT NULL;
CREATE INDEX listed ON sessions (updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX listed_by_cwd ON sessions (cwd, updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX events_by_root ON events (root);
CREATE INDEX events_by_session ON events (session);
CREATE INDEX notes_by_topic ON notes (session, topic);
COMMIT;
