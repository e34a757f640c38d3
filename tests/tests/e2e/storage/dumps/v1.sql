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
INSERT INTO sessions VALUES(1,'01a2ac1b-a0e1-7432-96dd-542fbb7e4de1',NULL,'01a2ac1b-a0e1-7432-96dd-542fbb7e4de1','01a2ac1b-a0e1-7432-96dd-542fbb7e4de1','lead',NULL,'Hello','/project','[]',1798183821543,1798183821861,9,1798183821825,209,NULL);
INSERT INTO sessions VALUES(2,'01a2ac1b-a11d-74fd-b227-8067f67e0f7d','01a2ac1b-a0e1-7432-96dd-542fbb7e4de1','01a2ac1b-a0e1-7432-96dd-542fbb7e4de1','01a2ac1b-a11d-74fd-b227-8067f67e0f7d','worker',NULL,'again','/project','[]',1798183821597,1798183821732,2,NULL,88,'"completed"');
INSERT INTO sessions VALUES(3,'01a2ac1b-a13a-75eb-9772-6ca58640bd2d','01a2ac1b-a11d-74fd-b227-8067f67e0f7d','01a2ac1b-a0e1-7432-96dd-542fbb7e4de1','01a2ac1b-a13a-75eb-9772-6ca58640bd2d','explorer',NULL,'check','/project','[]',1798183821626,1798183821647,1,NULL,21,'"completed"');
INSERT INTO sessions VALUES(4,'01a2ac1b-a15c-73c0-b218-a9a8665b77ab','01a2ac1b-a0e1-7432-96dd-542fbb7e4de1','01a2ac1b-a0e1-7432-96dd-542fbb7e4de1','01a2ac1b-a15c-73c0-b218-a9a8665b77ab','tester',NULL,'test','/project','[]',1798183821660,1798183821671,1,NULL,11,'{"failed":"mock:tester: the reply broke off (unexpected EOF during chunk size line)"}');
INSERT INTO sessions VALUES(6,'01a2ac1b-a1ed-716c-9749-0d0211b63402','01a2ac1b-a0e1-7432-96dd-542fbb7e4de1','01a2ac1b-a0e1-7432-96dd-542fbb7e4de1','01a2ac1b-a1ed-716c-9749-0d0211b63402','explorer',NULL,'look','/project','[]',1798183821805,1798183821814,1,NULL,9,'"completed"');
INSERT INTO sessions VALUES(7,'01a2ac1b-a213-7169-8e94-1670157e4c84','01a2ac1b-a0e1-7432-96dd-542fbb7e4de1','01a2ac1b-a0e1-7432-96dd-542fbb7e4de1','01a2ac1b-a213-7169-8e94-1670157e4c84','explorer',NULL,'dig','/project','[]',1798183821843,1798183821843,1,1798183821843,0,NULL);
CREATE TABLE events (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    root    INTEGER NOT NULL,
    session INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    body    TEXT NOT NULL
) STRICT;
INSERT INTO events VALUES(1,1,1,1798183821549,'{"prompt":[{"type":"text","text":"Hello"}]}');
INSERT INTO events VALUES(2,1,1,1798183821549,'{"titled":"Hello"}');
INSERT INTO events VALUES(3,1,1,1798183821562,'{"text":"Hi."}');
INSERT INTO events VALUES(4,1,1,1798183821564,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(5,1,1,1798183821564,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(6,1,1,1798183821573,'{"prompt":[{"type":"text","text":"/compact"}]}');
INSERT INTO events VALUES(7,1,1,1798183821576,'{"tool_call_start":{"toolCallId":"summary","title":"Summarise the earlier conversation","kind":"think","status":"in_progress"}}');
INSERT INTO events VALUES(8,1,1,1798183821580,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(9,1,1,1798183821580,'{"tool_call_progress":{"toolCallId":"summary","status":"completed","content":[{"type":"content","content":{"type":"text","text":"We greeted each other."}}]}}');
INSERT INTO events VALUES(10,1,1,1798183821580,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(11,1,1,1798183821588,'{"prompt":[{"type":"text","text":"Fix ''é'' in "},{"type":"resource_link","name":"a.txt","uri":"file:///project/a.txt"},{"type":"resource","resource":{"text":"Notes","uri":"file:///project/b.txt"}},{"type":"image","data":"iVBORw0KGgo=","mimeType":"image/png"}]}');
INSERT INTO events VALUES(12,1,1,1798183821596,'{"thought":"Delegate."}');
INSERT INTO events VALUES(13,1,1,1798183821597,'{"text":"I will ask."}');
INSERT INTO events VALUES(14,1,1,1798183821597,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(15,1,2,1798183821597,'{"spawn_session_start":{"child_session_id":"01a2ac1b-a11d-74fd-b227-8067f67e0f7d","source_name":"worker","description":"edit","prompt":"Please edit","background":false,"round":0}}');
INSERT INTO events VALUES(16,1,2,1798183821608,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(17,1,2,1798183821608,'{"tool_call_start":{"toolCallId":"call_3_0","title":"Edit a.txt","kind":"edit","locations":[{"path":"/project/a.txt"}],"rawInput":{"path":"a.txt","old_text":"old","new_text":"new"}}}');
INSERT INTO events VALUES(18,1,2,1798183821613,'{"tool_call_progress":{"toolCallId":"call_3_0","content":[{"type":"diff","path":"/project/a.txt","oldText":"old\n","newText":"new\n"}],"locations":[{"path":"/project/a.txt"}]}}');
INSERT INTO events VALUES(19,1,2,1798183821613,'{"permission_asked":"call_3_0"}');
INSERT INTO events VALUES(20,1,2,1798183821617,'{"permission_answered":"call_3_0"}');
INSERT INTO events VALUES(21,1,2,1798183821617,'{"tool_call_progress":{"toolCallId":"call_3_0","status":"in_progress"}}');
INSERT INTO events VALUES(22,1,2,1798183821620,'{"tool_call_progress":{"toolCallId":"call_3_0","status":"completed","content":[{"type":"diff","path":"/project/a.txt","oldText":"old\n","newText":"new\n"}],"locations":[{"path":"/project/a.txt","line":1}]}}');
INSERT INTO events VALUES(23,1,2,1798183821626,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(24,1,3,1798183821626,'{"spawn_session_start":{"child_session_id":"01a2ac1b-a13a-75eb-9772-6ca58640bd2d","source_name":"explorer","description":"check","prompt":"Please check","background":false,"round":0}}');
INSERT INTO events VALUES(25,1,3,1798183821639,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(26,1,3,1798183821640,'{"tool_call_start":{"toolCallId":"call_5_0","title":"Read a.txt","kind":"read","locations":[{"path":"/project/a.txt"}],"rawInput":{"path":"a.txt"}}}');
INSERT INTO events VALUES(27,1,3,1798183821640,'{"tool_call_progress":{"toolCallId":"call_5_0","status":"in_progress"}}');
INSERT INTO events VALUES(28,1,3,1798183821642,'{"tool_call_progress":{"toolCallId":"call_5_0","status":"completed","content":[{"type":"content","content":{"type":"text","text":"```\n1\tnew\n```"}}]}}');
INSERT INTO events VALUES(29,1,3,1798183821647,'{"text":"Looks right."}');
INSERT INTO events VALUES(30,1,3,1798183821647,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(31,1,3,1798183821647,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(32,1,2,1798183821654,'{"text":"Edited it."}');
INSERT INTO events VALUES(33,1,2,1798183821654,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(34,1,2,1798183821654,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(35,1,1,1798183821660,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(36,1,4,1798183821660,'{"spawn_session_start":{"child_session_id":"01a2ac1b-a15c-73c0-b218-a9a8665b77ab","source_name":"tester","description":"test","prompt":"Please test","background":false,"round":0}}');
INSERT INTO events VALUES(37,1,4,1798183821671,'{"text":"Half an ans"}');
INSERT INTO events VALUES(38,1,4,1798183821671,'{"stream_complete":{"failed":"mock:tester: the reply broke off (unexpected EOF during chunk size line)"}}');
INSERT INTO events VALUES(39,1,1,1798183821678,'{"text":"Done."}');
INSERT INTO events VALUES(40,1,1,1798183821678,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(41,1,1,1798183821678,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(42,1,1,1798183821686,'{"prompt":[{"type":"text","text":"Once more"}]}');
INSERT INTO events VALUES(43,1,1,1798183821694,'{"notice":"mock:lead: HTTP 429 Too Many Requests (slow down); retrying in 0.0s (1 of 1)"}');
INSERT INTO events VALUES(44,1,1,1798183821698,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(45,1,2,1798183821701,'{"spawn_session_start":{"child_session_id":"01a2ac1b-a11d-74fd-b227-8067f67e0f7d","source_name":"worker","description":"again","prompt":"Again","background":false,"round":1}}');
INSERT INTO events VALUES(46,1,2,1798183821708,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(47,1,2,1798183821708,'{"tool_call_start":{"toolCallId":"call_13_0","title":"cat a.txt","kind":"execute","rawInput":{"command":"cat a.txt"}}}');
INSERT INTO events VALUES(48,1,2,1798183821708,'{"tool_call_progress":{"toolCallId":"call_13_0","content":[{"type":"content","content":{"type":"text","text":"```sh\ncat a.txt\n```"}}]}}');
INSERT INTO events VALUES(49,1,2,1798183821708,'{"permission_asked":"call_13_0"}');
INSERT INTO events VALUES(50,1,2,1798183821719,'{"permission_answered":"call_13_0"}');
INSERT INTO events VALUES(51,1,2,1798183821719,'{"tool_call_progress":{"toolCallId":"call_13_0","status":"in_progress"}}');
INSERT INTO events VALUES(52,1,2,1798183821723,'{"tool_call_progress":{"toolCallId":"call_13_0","content":[{"type":"terminal","terminalId":"terminal-1"}]}}');
INSERT INTO events VALUES(53,1,2,1798183821726,'{"tool_call_progress":{"toolCallId":"call_13_0","status":"completed","content":[{"type":"terminal","terminalId":"terminal-1"},{"type":"content","content":{"type":"text","text":"```\nnew\n```"}}]}}');
INSERT INTO events VALUES(54,1,2,1798183821732,'{"text":"Done."}');
INSERT INTO events VALUES(55,1,2,1798183821732,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(56,1,2,1798183821732,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(57,1,1,1798183821740,'{"text":"Done."}');
INSERT INTO events VALUES(58,1,1,1798183821740,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(59,1,1,1798183821740,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(60,1,1,1798183821746,'{"prompt":[{"type":"text","text":"Long"}]}');
INSERT INTO events VALUES(61,1,1,1798183821754,'{"text":"Too lo"}');
INSERT INTO events VALUES(62,1,1,1798183821754,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(63,1,1,1798183821755,'{"stream_complete":"max_tokens"}');
INSERT INTO events VALUES(64,1,1,1798183821763,'{"prompt":[{"type":"text","text":"Refused"}]}');
INSERT INTO events VALUES(65,1,1,1798183821775,'{"text":"No."}');
INSERT INTO events VALUES(66,1,1,1798183821776,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(67,1,1,1798183821776,'{"stream_complete":"refusal"}');
INSERT INTO events VALUES(68,1,1,1798183821785,'{"prompt":[{"type":"text","text":"Rejected"}]}');
INSERT INTO events VALUES(69,1,1,1798183821797,'{"stream_complete":{"failed":"mock:lead: HTTP 400 Bad Request (a bad request); the last message is left out of later requests"}}');
INSERT INTO events VALUES(70,1,1,1798183821805,'{"prompt":[{"type":"text","text":"/explorer look"}]}');
INSERT INTO events VALUES(71,1,6,1798183821805,'{"spawn_session_start":{"child_session_id":"01a2ac1b-a1ed-716c-9749-0d0211b63402","source_name":"explorer","description":"look","prompt":"look","background":false,"round":0}}');
INSERT INTO events VALUES(72,1,6,1798183821813,'{"text":"Seen."}');
INSERT INTO events VALUES(73,1,6,1798183821813,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(74,1,6,1798183821814,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(75,1,1,1798183821814,'{"text":"Seen."}');
INSERT INTO events VALUES(76,1,1,1798183821814,'{"stream_complete":"completed"}');
INSERT INTO events VALUES(77,1,1,1798183821814,'{"plan":{"entries":[{"content":"Ship","priority":"high","status":"pending"}]}}');
INSERT INTO events VALUES(78,1,1,1798183821814,'{"usage":{"input_tokens":9,"output_tokens":1,"cost":{"amount":0.5,"currency":"USD"},"context":[10,1000]}}');
INSERT INTO events VALUES(79,1,1,1798183821814,'{"prompt":[{"type":"text","text":"max_steps"}]}');
INSERT INTO events VALUES(80,1,1,1798183821814,'{"stream_complete":"max_steps"}');
INSERT INTO events VALUES(81,1,1,1798183821814,'{"prompt":[{"type":"text","text":"timed_out"}]}');
INSERT INTO events VALUES(82,1,1,1798183821814,'{"stream_complete":"timed_out"}');
INSERT INTO events VALUES(83,1,1,1798183821814,'{"prompt":[{"type":"text","text":"cancelled"}]}');
INSERT INTO events VALUES(84,1,1,1798183821814,'{"stream_complete":"cancelled"}');
INSERT INTO events VALUES(85,1,1,1798183821814,'{"prompt":[{"type":"text","text":"interrupted"}]}');
INSERT INTO events VALUES(86,1,1,1798183821814,'{"stream_complete":"interrupted"}');
INSERT INTO events VALUES(87,1,1,1798183821825,'{"prompt":[{"type":"text","text":"Last"}]}');
INSERT INTO events VALUES(88,1,1,1798183821843,'{"usage":{"input_tokens":100,"output_tokens":10}}');
INSERT INTO events VALUES(89,1,7,1798183821843,'{"spawn_session_start":{"child_session_id":"01a2ac1b-a213-7169-8e94-1670157e4c84","source_name":"explorer","description":"dig","prompt":"Please dig","background":false,"round":0}}');
INSERT INTO events VALUES(90,1,7,1798183821861,'{"text":"Cut sho"}');
CREATE TABLE notes (
    seq      INTEGER PRIMARY KEY,
    session  INTEGER NOT NULL,
    topic    TEXT NOT NULL,
    -- 1 if this note stands for all earlier ones of its topic.
    restarts INTEGER NOT NULL,
    body     TEXT NOT NULL
) STRICT;
INSERT INTO notes VALUES(1,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(2,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Hello"}]}}');
INSERT INTO notes VALUES(3,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Hi."}]}}');
INSERT INTO notes VALUES(4,1,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(5,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(6,1,'conversation',1,'{"compacted":{"messages":[{"role":"user","parts":[{"type":"text","text":"[A summary stands in for the earlier conversation. It includes any work already done on the request that follows, so go on from there.]\n\n<summary>\nWe greeted each other.\n</summary>"}]}],"turn":1}}');
INSERT INTO notes VALUES(7,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(8,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Fix ''é'' in "},{"type":"text","text":"[a.txt](file:///project/a.txt) (path: /project/a.txt)"},{"type":"text","text":"<context uri=\"file:///project/b.txt\">\nNotes\n</context>"},{"type":"image","mime_type":"image/png","base64":"iVBORw0KGgo="}]}}');
INSERT INTO notes VALUES(9,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"reasoning","text":"Delegate.","seal":{"provider":"mock","data":{"signature":"seal-1"}}},{"type":"text","text":"I will ask."},{"type":"tool_call","id":"call_2_2","name":"task","arguments":"{\"agent\":\"worker\",\"prompt\":\"Please edit\",\"description\":\"edit\"}"}]}}');
INSERT INTO notes VALUES(10,1,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(11,1,'conversation',0,'{"delegated":{"call_id":"call_2_2","session_id":"01a2ac1b-a11d-74fd-b227-8067f67e0f7d"}}');
INSERT INTO notes VALUES(12,2,'conversation',0,'"turn"');
INSERT INTO notes VALUES(13,2,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please edit"}]}}');
INSERT INTO notes VALUES(14,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_3_0","name":"edit","arguments":"{\"path\":\"a.txt\",\"old_text\":\"old\",\"new_text\":\"new\"}"}]}}');
INSERT INTO notes VALUES(15,2,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(16,2,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_3_0","name":"edit","text":"Edited `a.txt`: 1 replacement, from line 1.","is_error":false}}');
INSERT INTO notes VALUES(17,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_4_0","name":"task","arguments":"{\"agent\":\"explorer\",\"prompt\":\"Please check\",\"description\":\"check\"}"}]}}');
INSERT INTO notes VALUES(18,2,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(19,2,'conversation',0,'{"delegated":{"call_id":"call_4_0","session_id":"01a2ac1b-a13a-75eb-9772-6ca58640bd2d"}}');
INSERT INTO notes VALUES(20,3,'conversation',0,'"turn"');
INSERT INTO notes VALUES(21,3,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please check"}]}}');
INSERT INTO notes VALUES(22,3,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_5_0","name":"read","arguments":"{\"path\":\"a.txt\"}"}]}}');
INSERT INTO notes VALUES(23,3,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(24,3,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_5_0","name":"read","text":"1\tnew","is_error":false}}');
INSERT INTO notes VALUES(25,3,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Looks right."}]}}');
INSERT INTO notes VALUES(26,3,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(27,2,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_4_0","name":"task","text":"Looks right.\n\nsession_id: 01a2ac1b-a13a-75eb-9772-6ca58640bd2d","is_error":false}}');
INSERT INTO notes VALUES(28,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Edited it."}]}}');
INSERT INTO notes VALUES(29,2,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(30,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_2_2","name":"task","text":"Edited it.\n\nsession_id: 01a2ac1b-a11d-74fd-b227-8067f67e0f7d","is_error":false}}');
INSERT INTO notes VALUES(31,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_8_0","name":"task","arguments":"{\"agent\":\"tester\",\"prompt\":\"Please test\",\"description\":\"test\"}"}]}}');
INSERT INTO notes VALUES(32,1,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(33,1,'conversation',0,'{"delegated":{"call_id":"call_8_0","session_id":"01a2ac1b-a15c-73c0-b218-a9a8665b77ab"}}');
INSERT INTO notes VALUES(34,4,'conversation',0,'"turn"');
INSERT INTO notes VALUES(35,4,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please test"}]}}');
INSERT INTO notes VALUES(36,4,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Half an ans"}]}}');
INSERT INTO notes VALUES(37,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_8_0","name":"task","text":"The task did not finish. Failed: mock:tester: the reply broke off (unexpected EOF during chunk size line)\n\nIts partial text:\nHalf an ans\n\nsession_id: 01a2ac1b-a15c-73c0-b218-a9a8665b77ab","is_error":true}}');
INSERT INTO notes VALUES(38,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}]}}');
INSERT INTO notes VALUES(39,1,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(40,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(41,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Once more"}]}}');
INSERT INTO notes VALUES(42,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_12_0","name":"task","arguments":"{\"agent\":\"worker\",\"prompt\":\"Again\",\"description\":\"again\",\"session_id\":\"01a2ac1b-a11d-74fd-b227-8067f67e0f7d\"}"}]}}');
INSERT INTO notes VALUES(43,1,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(44,1,'conversation',0,'{"delegated":{"call_id":"call_12_0","session_id":"01a2ac1b-a11d-74fd-b227-8067f67e0f7d"}}');
INSERT INTO notes VALUES(45,2,'conversation',0,'"turn"');
INSERT INTO notes VALUES(46,2,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Again"}]}}');
INSERT INTO notes VALUES(47,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_13_0","name":"bash","arguments":"{\"command\":\"cat a.txt\"}"}]}}');
INSERT INTO notes VALUES(48,2,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(49,2,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_13_0","name":"bash","text":"new","is_error":false}}');
INSERT INTO notes VALUES(50,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}]}}');
INSERT INTO notes VALUES(51,2,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(52,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_12_0","name":"task","text":"Done.\n\nsession_id: 01a2ac1b-a11d-74fd-b227-8067f67e0f7d","is_error":false}}');
INSERT INTO notes VALUES(53,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}]}}');
INSERT INTO notes VALUES(54,1,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(55,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(56,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Long"}]}}');
INSERT INTO notes VALUES(57,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Too lo"}]}}');
INSERT INTO notes VALUES(58,1,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(59,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(60,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Refused"}]}}');
INSERT INTO notes VALUES(61,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"No."}]}}');
INSERT INTO notes VALUES(62,1,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(63,1,'conversation',0,'"refused"');
INSERT INTO notes VALUES(64,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(65,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Rejected"}]}}');
INSERT INTO notes VALUES(66,1,'conversation',0,'"rejected"');
INSERT INTO notes VALUES(67,6,'conversation',0,'"turn"');
INSERT INTO notes VALUES(68,6,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"look"}]}}');
INSERT INTO notes VALUES(69,6,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Seen."}]}}');
INSERT INTO notes VALUES(70,6,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(71,1,'news',0,'"[Earlier, the user gave `explorer` this task directly: look\n\nIts result:\nSeen.\n\nsession_id: 01a2ac1b-a1ed-716c-9749-0d0211b63402]"');
INSERT INTO notes VALUES(72,1,'news',1,'null');
INSERT INTO notes VALUES(73,1,'conversation',0,'"turn"');
INSERT INTO notes VALUES(74,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"[Earlier, the user gave `explorer` this task directly: look\n\nIts result:\nSeen.\n\nsession_id: 01a2ac1b-a1ed-716c-9749-0d0211b63402]"},{"type":"text","text":"Last"}]}}');
INSERT INTO notes VALUES(75,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_20_0","name":"task","arguments":"{\"agent\":\"explorer\",\"prompt\":\"Please dig\",\"description\":\"dig\"}"}]}}');
INSERT INTO notes VALUES(76,1,'conversation',0,'{"measured":{"tokens":110}}');
INSERT INTO notes VALUES(77,1,'conversation',0,'{"delegated":{"call_id":"call_20_0","session_id":"01a2ac1b-a213-7169-8e94-1670157e4c84"}}');
INSERT INTO notes VALUES(78,7,'conversation',0,'"turn"');
INSERT INTO notes VALUES(79,7,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please dig"}]}}');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('sessions',7);
INSERT INTO sqlite_sequence VALUES('events',90);
CREATE INDEX sessions_by_root ON sessions (root_id);
CREATE INDEX sessions_by_parent ON sessions (parent_id, handle) WHERE parent_id IS NOT NULL;
CREATE INDEX listed ON sessions (updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX listed_by_cwd ON sessions (cwd, updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX events_by_root ON events (root);
CREATE INDEX events_by_session ON events (session);
CREATE INDEX notes_by_topic ON notes (session, topic);
COMMIT;
