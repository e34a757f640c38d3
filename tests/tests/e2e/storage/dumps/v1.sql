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
INSERT INTO sessions VALUES(1,'01a2abd6-bc97-730f-b6ec-7e4380e6f98b',NULL,'01a2abd6-bc97-730f-b6ec-7e4380e6f98b','01a2abd6-bc97-730f-b6ec-7e4380e6f98b','lead',NULL,'Fix ''é'' in a.txt','/project','[]',1798179306735,1798179307253,7,1798179307194,395,NULL);
INSERT INTO sessions VALUES(2,'01a2abd6-bd0d-7664-a12a-703570c069e7','01a2abd6-bc97-730f-b6ec-7e4380e6f98b','01a2abd6-bc97-730f-b6ec-7e4380e6f98b','01a2abd6-bd0d-7664-a12a-703570c069e7','worker',NULL,'again','/project','[]',1798179306765,1798179307086,2,NULL,188,'"completed"');
INSERT INTO sessions VALUES(3,'01a2abd6-bd50-726c-a89b-c79a504a5c53','01a2abd6-bd0d-7664-a12a-703570c069e7','01a2abd6-bc97-730f-b6ec-7e4380e6f98b','01a2abd6-bd50-726c-a89b-c79a504a5c53','explorer',NULL,'check','/project','[]',1798179306832,1798179306873,1,NULL,41,'"completed"');
INSERT INTO sessions VALUES(4,'01a2abd6-bda3-717a-b9b4-88217cb60a3e','01a2abd6-bc97-730f-b6ec-7e4380e6f98b','01a2abd6-bc97-730f-b6ec-7e4380e6f98b','01a2abd6-bda3-717a-b9b4-88217cb60a3e','tester',NULL,'test','/project','[]',1798179306915,1798179306966,1,NULL,51,'{"failed":"mock:tester: the reply broke off (unexpected EOF during chunk size line)"}');
INSERT INTO sessions VALUES(6,'01a2abd6-be97-71e7-97aa-35df3af3b110','01a2abd6-bc97-730f-b6ec-7e4380e6f98b','01a2abd6-bc97-730f-b6ec-7e4380e6f98b','01a2abd6-be97-71e7-97aa-35df3af3b110','explorer',NULL,'look','/project','[]',1798179307159,1798179307170,1,NULL,11,'"completed"');
INSERT INTO sessions VALUES(7,'01a2abd6-bedd-712f-9e75-11a67832b13f','01a2abd6-bc97-730f-b6ec-7e4380e6f98b','01a2abd6-bc97-730f-b6ec-7e4380e6f98b','01a2abd6-bedd-712f-9e75-11a67832b13f','explorer',NULL,'dig','/project','[]',1798179307229,1798179307229,1,1798179307229,0,NULL);
CREATE TABLE events (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    root    INTEGER NOT NULL,
    session INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    body    TEXT NOT NULL
) STRICT;
INSERT INTO events VALUES(1,1,1,1798179306739,'{"prompt":[{"type":"text","text":"Fix ''é'' in "},{"type":"resource_link","name":"a.txt","uri":"file:///project/a.txt"},{"type":"resource","resource":{"text":"Notes","uri":"file:///project/b.txt"}},{"type":"image","data":"iVBORw0KGgo=","mimeType":"image/png"}]}');
INSERT INTO events VALUES(2,1,1,1798179306739,'{"titled":"Fix ''é'' in a.txt"}');
INSERT INTO events VALUES(3,1,1,1798179306764,'{"thought":"Delegate."}');
INSERT INTO events VALUES(4,1,1,1798179306764,'{"text":"I will ask."}');
INSERT INTO events VALUES(5,1,2,1798179306765,'{"spawn_session_start":{"child_session_id":"01a2abd6-bd0d-7664-a12a-703570c069e7","source_name":"worker","description":"edit","prompt":"Please edit","background":false,"round":0}}');
INSERT INTO events VALUES(6,1,2,1798179306792,'{"tool_call_start":{"toolCallId":"call_1_0","title":"Edit a.txt","kind":"edit","locations":[{"path":"/project/a.txt"}],"rawInput":{"path":"a.txt","old_text":"old","new_text":"new"}}}');
INSERT INTO events VALUES(7,1,2,1798179306793,'{"tool_call_progress":{"toolCallId":"call_1_0","content":[{"type":"diff","path":"/project/a.txt","oldText":"old\n","newText":"new\n"}],"locations":[{"path":"/project/a.txt"}]}}');
INSERT INTO events VALUES(8,1,2,1798179306793,'{"permission_asked":"call_1_0"}');
INSERT INTO events VALUES(9,1,2,1798179306800,'{"permission_answered":"call_1_0"}');
INSERT INTO events VALUES(10,1,2,1798179306800,'{"tool_call_progress":{"toolCallId":"call_1_0","status":"in_progress"}}');
INSERT INTO events VALUES(11,1,2,1798179306807,'{"tool_call_progress":{"toolCallId":"call_1_0","status":"completed","content":[{"type":"diff","path":"/project/a.txt","oldText":"old\n","newText":"new\n"}],"locations":[{"path":"/project/a.txt","line":1}]}}');
INSERT INTO events VALUES(12,1,3,1798179306832,'{"spawn_session_start":{"child_session_id":"01a2abd6-bd50-726c-a89b-c79a504a5c53","source_name":"explorer","description":"check","prompt":"Please check","background":false,"round":0}}');
INSERT INTO events VALUES(13,1,3,1798179306852,'{"tool_call_start":{"toolCallId":"call_3_0","title":"Read a.txt","kind":"read","locations":[{"path":"/project/a.txt"}],"rawInput":{"path":"a.txt"}}}');
INSERT INTO events VALUES(14,1,3,1798179306854,'{"tool_call_progress":{"toolCallId":"call_3_0","status":"in_progress"}}');
INSERT INTO events VALUES(15,1,3,1798179306858,'{"tool_call_progress":{"toolCallId":"call_3_0","status":"completed","content":[{"type":"content","content":{"type":"text","text":"```\n1\tnew\n```"}}]}}');
INSERT INTO events VALUES(16,1,3,1798179306873,'{"text":"Looks right."}');
INSERT INTO events VALUES(17,1,3,1798179306873,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(18,1,2,1798179306887,'{"text":"Edited it."}');
INSERT INTO events VALUES(19,1,2,1798179306887,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(20,1,4,1798179306915,'{"spawn_session_start":{"child_session_id":"01a2abd6-bda3-717a-b9b4-88217cb60a3e","source_name":"tester","description":"test","prompt":"Please test","background":false,"round":0}}');
INSERT INTO events VALUES(21,1,4,1798179306965,'{"text":"Half an ans"}');
INSERT INTO events VALUES(22,1,4,1798179306966,'{"stream_complete":{"failed":"mock:tester: the reply broke off (unexpected EOF during chunk size line)"}}');
INSERT INTO events VALUES(23,1,1,1798179306981,'{"text":"Done."}');
INSERT INTO events VALUES(24,1,1,1798179306981,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(25,1,1,1798179306992,'{"prompt":[{"type":"text","text":"Once more"}]}');
INSERT INTO events VALUES(26,1,1,1798179307007,'{"notice":"mock:lead: HTTP 429 Too Many Requests (slow down); retrying in 0.0s (1 of 1)"}');
INSERT INTO events VALUES(27,1,2,1798179307020,'{"spawn_session_start":{"child_session_id":"01a2abd6-bd0d-7664-a12a-703570c069e7","source_name":"worker","description":"again","prompt":"Again","background":false,"round":1}}');
INSERT INTO events VALUES(28,1,2,1798179307060,'{"tool_call_start":{"toolCallId":"call_11_0","title":"cat a.txt","kind":"execute","rawInput":{"command":"cat a.txt"}}}');
INSERT INTO events VALUES(29,1,2,1798179307060,'{"tool_call_progress":{"toolCallId":"call_11_0","content":[{"type":"content","content":{"type":"text","text":"```sh\ncat a.txt\n```"}}]}}');
INSERT INTO events VALUES(30,1,2,1798179307061,'{"permission_asked":"call_11_0"}');
INSERT INTO events VALUES(31,1,2,1798179307067,'{"permission_answered":"call_11_0"}');
INSERT INTO events VALUES(32,1,2,1798179307068,'{"tool_call_progress":{"toolCallId":"call_11_0","status":"in_progress"}}');
INSERT INTO events VALUES(33,1,2,1798179307079,'{"tool_call_progress":{"toolCallId":"call_11_0","content":[{"type":"terminal","terminalId":"terminal-1"}]}}');
INSERT INTO events VALUES(34,1,2,1798179307082,'{"tool_call_progress":{"toolCallId":"call_11_0","status":"completed","content":[{"type":"terminal","terminalId":"terminal-1"},{"type":"content","content":{"type":"text","text":"```\nnew\n```"}}]}}');
INSERT INTO events VALUES(35,1,2,1798179307086,'{"text":"Done."}');
INSERT INTO events VALUES(36,1,2,1798179307086,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(37,1,1,1798179307102,'{"text":"Done."}');
INSERT INTO events VALUES(38,1,1,1798179307103,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(39,1,1,1798179307106,'{"prompt":[{"type":"text","text":"Long"}]}');
INSERT INTO events VALUES(40,1,1,1798179307113,'{"text":"Too lo"}');
INSERT INTO events VALUES(41,1,1,1798179307114,'{"stream_complete":"max_tokens"}');
INSERT INTO events VALUES(42,1,1,1798179307122,'{"prompt":[{"type":"text","text":"Refused"}]}');
INSERT INTO events VALUES(43,1,1,1798179307133,'{"text":"No."}');
INSERT INTO events VALUES(44,1,1,1798179307134,'{"stream_complete":"refusal"}');
INSERT INTO events VALUES(45,1,1,1798179307140,'{"prompt":[{"type":"text","text":"Rejected"}]}');
INSERT INTO events VALUES(46,1,1,1798179307151,'{"stream_complete":{"failed":"mock:lead: HTTP 400 Bad Request (a bad request); the last message is left out of later requests"}}');
INSERT INTO events VALUES(47,1,1,1798179307159,'{"prompt":[{"type":"text","text":"/explorer look"}]}');
INSERT INTO events VALUES(48,1,6,1798179307159,'{"spawn_session_start":{"child_session_id":"01a2abd6-be97-71e7-97aa-35df3af3b110","source_name":"explorer","description":"look","prompt":"look","background":false,"round":0}}');
INSERT INTO events VALUES(49,1,6,1798179307167,'{"text":"Seen."}');
INSERT INTO events VALUES(50,1,6,1798179307170,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(51,1,1,1798179307170,'{"text":"Seen."}');
INSERT INTO events VALUES(52,1,1,1798179307170,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(53,1,1,1798179307170,'{"plan":{"entries":[{"content":"Ship","priority":"high","status":"pending"}]}}');
INSERT INTO events VALUES(54,1,1,1798179307170,'{"usage":{"input_tokens":9,"output_tokens":1,"cost":{"amount":0.5,"currency":"USD"},"context":[10,1000]}}');
INSERT INTO events VALUES(55,1,1,1798179307170,'{"prompt":[{"type":"text","text":"max_steps"}]}');
INSERT INTO events VALUES(56,1,1,1798179307170,'{"stream_complete":"max_steps"}');
INSERT INTO events VALUES(57,1,1,1798179307170,'{"prompt":[{"type":"text","text":"timed_out"}]}');
INSERT INTO events VALUES(58,1,1,1798179307170,'{"stream_complete":"timed_out"}');
INSERT INTO events VALUES(59,1,1,1798179307170,'{"prompt":[{"type":"text","text":"cancelled"}]}');
INSERT INTO events VALUES(60,1,1,1798179307170,'{"stream_complete":"cancelled"}');
INSERT INTO events VALUES(61,1,1,1798179307170,'{"prompt":[{"type":"text","text":"interrupted"}]}');
INSERT INTO events VALUES(62,1,1,1798179307170,'{"stream_complete":"interrupted"}');
INSERT INTO events VALUES(63,1,1,1798179307194,'{"prompt":[{"type":"text","text":"Last"}]}');
INSERT INTO events VALUES(64,1,7,1798179307229,'{"spawn_session_start":{"child_session_id":"01a2abd6-bedd-712f-9e75-11a67832b13f","source_name":"explorer","description":"dig","prompt":"Please dig","background":false,"round":0}}');
INSERT INTO events VALUES(65,1,7,1798179307253,'{"text":"Cut sho"}');
CREATE TABLE notes (
    seq      INTEGER PRIMARY KEY,
    session  INTEGER NOT NULL,
    topic    TEXT NOT NULL,
    -- 1 if this note stands for all earlier ones of its topic.
    restarts INTEGER NOT NULL,
    body     TEXT NOT NULL
) STRICT;
INSERT INTO notes VALUES(1,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(2,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Fix ''é'' in "},{"type":"text","text":"[a.txt](file:///project/a.txt) (path: /project/a.txt)"},{"type":"text","text":"<context uri=\"file:///project/b.txt\">\nNotes\n</context>"},{"type":"image","mime_type":"image/png","base64":"iVBORw0KGgo="}]}}');
INSERT INTO notes VALUES(3,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"reasoning","text":"Delegate.","seal":{"provider":"mock","data":{"signature":"seal-1"}}},{"type":"text","text":"I will ask."},{"type":"tool_call","id":"call_0_2","name":"task","arguments":"{\"agent\":\"worker\",\"prompt\":\"Please edit\",\"description\":\"edit\"}"}]}}');
INSERT INTO notes VALUES(4,1,'conversation',0,'{"delegated":{"call_id":"call_0_2","session_id":"01a2abd6-bd0d-7664-a12a-703570c069e7"}}');
INSERT INTO notes VALUES(5,2,'conversation',0,'"turn"');
INSERT INTO notes VALUES(6,2,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please edit"}]}}');
INSERT INTO notes VALUES(7,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_1_0","name":"edit","arguments":"{\"path\":\"a.txt\",\"old_text\":\"old\",\"new_text\":\"new\"}"}]}}');
INSERT INTO notes VALUES(8,2,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_1_0","name":"edit","text":"Edited `a.txt`: 1 replacement, from line 1.","is_error":false}}');
INSERT INTO notes VALUES(9,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_2_0","name":"task","arguments":"{\"agent\":\"explorer\",\"prompt\":\"Please check\",\"description\":\"check\"}"}]}}');
INSERT INTO notes VALUES(10,2,'conversation',0,'{"delegated":{"call_id":"call_2_0","session_id":"01a2abd6-bd50-726c-a89b-c79a504a5c53"}}');
INSERT INTO notes VALUES(11,3,'conversation',0,'"turn"');
INSERT INTO notes VALUES(12,3,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please check"}]}}');
INSERT INTO notes VALUES(13,3,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_3_0","name":"read","arguments":"{\"path\":\"a.txt\"}"}]}}');
INSERT INTO notes VALUES(14,3,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_3_0","name":"read","text":"1\tnew","is_error":false}}');
INSERT INTO notes VALUES(15,3,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Looks right."}]}}');
INSERT INTO notes VALUES(16,2,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_2_0","name":"task","text":"Looks right.\n\nsession_id: 01a2abd6-bd50-726c-a89b-c79a504a5c53","is_error":false}}');
INSERT INTO notes VALUES(17,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Edited it."}]}}');
INSERT INTO notes VALUES(18,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_0_2","name":"task","text":"Edited it.\n\nsession_id: 01a2abd6-bd0d-7664-a12a-703570c069e7","is_error":false}}');
INSERT INTO notes VALUES(19,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_6_0","name":"task","arguments":"{\"agent\":\"tester\",\"prompt\":\"Please test\",\"description\":\"test\"}"}]}}');
INSERT INTO notes VALUES(20,1,'conversation',0,'{"delegated":{"call_id":"call_6_0","session_id":"01a2abd6-bda3-717a-b9b4-88217cb60a3e"}}');
INSERT INTO notes VALUES(21,4,'conversation',0,'"turn"');
INSERT INTO notes VALUES(22,4,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please test"}]}}');
INSERT INTO notes VALUES(23,4,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Half an ans"}]}}');
INSERT INTO notes VALUES(24,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_6_0","name":"task","text":"The task did not finish. Failed: mock:tester: the reply broke off (unexpected EOF during chunk size line)\n\nIts partial text:\nHalf an ans\n\nsession_id: 01a2abd6-bda3-717a-b9b4-88217cb60a3e","is_error":true}}');
INSERT INTO notes VALUES(25,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}]}}');
INSERT INTO notes VALUES(26,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(27,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Once more"}]}}');
INSERT INTO notes VALUES(28,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_10_0","name":"task","arguments":"{\"agent\":\"worker\",\"prompt\":\"Again\",\"description\":\"again\",\"session_id\":\"01a2abd6-bd0d-7664-a12a-703570c069e7\"}"}]}}');
INSERT INTO notes VALUES(29,1,'conversation',0,'{"delegated":{"call_id":"call_10_0","session_id":"01a2abd6-bd0d-7664-a12a-703570c069e7"}}');
INSERT INTO notes VALUES(30,2,'conversation',0,'"turn"');
INSERT INTO notes VALUES(31,2,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Again"}]}}');
INSERT INTO notes VALUES(32,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_11_0","name":"bash","arguments":"{\"command\":\"cat a.txt\"}"}]}}');
INSERT INTO notes VALUES(33,2,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_11_0","name":"bash","text":"new","is_error":false}}');
INSERT INTO notes VALUES(34,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}]}}');
INSERT INTO notes VALUES(35,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_10_0","name":"task","text":"Done.\n\nsession_id: 01a2abd6-bd0d-7664-a12a-703570c069e7","is_error":false}}');
INSERT INTO notes VALUES(36,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}]}}');
INSERT INTO notes VALUES(37,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(38,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Long"}]}}');
INSERT INTO notes VALUES(39,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Too lo"}]}}');
INSERT INTO notes VALUES(40,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(41,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Refused"}]}}');
INSERT INTO notes VALUES(42,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"No."}]}}');
INSERT INTO notes VALUES(43,1,'conversation',0,'"refused"');
INSERT INTO notes VALUES(44,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(45,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Rejected"}]}}');
INSERT INTO notes VALUES(46,1,'conversation',0,'"rejected"');
INSERT INTO notes VALUES(47,6,'conversation',0,'"turn"');
INSERT INTO notes VALUES(48,6,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"look"}]}}');
INSERT INTO notes VALUES(49,6,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Seen."}]}}');
INSERT INTO notes VALUES(50,1,'news',0,'"[Earlier, the user gave `explorer` this task directly: look\n\nIts result:\nSeen.\n\nsession_id: 01a2abd6-be97-71e7-97aa-35df3af3b110]"');
INSERT INTO notes VALUES(51,1,'news',1,'null');
INSERT INTO notes VALUES(52,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(53,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"[Earlier, the user gave `explorer` this task directly: look\n\nIts result:\nSeen.\n\nsession_id: 01a2abd6-be97-71e7-97aa-35df3af3b110]"},{"type":"text","text":"Last"}]}}');
INSERT INTO notes VALUES(54,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_18_0","name":"task","arguments":"{\"agent\":\"explorer\",\"prompt\":\"Please dig\",\"description\":\"dig\"}"}]}}');
INSERT INTO notes VALUES(55,1,'conversation',0,'{"delegated":{"call_id":"call_18_0","session_id":"01a2abd6-bedd-712f-9e75-11a67832b13f"}}');
INSERT INTO notes VALUES(56,7,'conversation',0,'"turn"');
INSERT INTO notes VALUES(57,7,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please dig"}]}}');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('sessions',7);
INSERT INTO sqlite_sequence VALUES('events',65);
CREATE INDEX sessions_by_root ON sessions (root_id);
CREATE INDEX sessions_by_parent ON sessions (parent_id, handle) WHERE parent_id IS NOT NULL;
CREATE INDEX listed ON sessions (updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX listed_by_cwd ON sessions (cwd, updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX events_by_root ON events (root);
CREATE INDEX events_by_session ON events (session);
CREATE INDEX notes_by_topic ON notes (session, topic);
COMMIT;
