PRAGMA application_id = 1094930515;
PRAGMA user_version = 2;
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
, label TEXT, is_mirror INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO sessions VALUES(1,'01a2c006-aef6-7504-bad8-31cff5d9b0d0',NULL,'01a2c006-aef6-7504-bad8-31cff5d9b0d0','01a2c006-aef6-7504-bad8-31cff5d9b0d0','lead',NULL,'Hello','/project______________________','[]',1798517993213,1798517993807,10,1798517993789,519,NULL,NULL,0);
INSERT INTO sessions VALUES(2,'01a2c006-af1e-76ad-b37d-62c3b00800a5','01a2c006-aef6-7504-bad8-31cff5d9b0d0','01a2c006-aef6-7504-bad8-31cff5d9b0d0','01a2c006-af1e-76ad-b37d-62c3b00800a5','worker',NULL,'again','/project______________________','[]',1798517993246,1798517993333,2,NULL,53,'"completed"','worker#1',0);
INSERT INTO sessions VALUES(3,'01a2c006-af31-7650-86b7-b772b86c2b30','01a2c006-af1e-76ad-b37d-62c3b00800a5','01a2c006-aef6-7504-bad8-31cff5d9b0d0','01a2c006-af31-7650-86b7-b772b86c2b30','explorer',NULL,'check','/project______________________','[]',1798517993265,1798517993276,1,NULL,11,'"completed"','explorer#1',0);
INSERT INTO sessions VALUES(4,'01a2c006-af45-724d-9640-d2d00f89752c','01a2c006-aef6-7504-bad8-31cff5d9b0d0','01a2c006-aef6-7504-bad8-31cff5d9b0d0','01a2c006-af45-724d-9640-d2d00f89752c','tester',NULL,'test','/project______________________','[]',1798517993285,1798517993292,1,NULL,7,'{"failed":"mock:tester: the reply broke off (unexpected EOF during chunk size line)"}','tester#1',0);
INSERT INTO sessions VALUES(6,'01a2c006-afa1-7325-adce-4ff37c4c6a8d','01a2c006-aef6-7504-bad8-31cff5d9b0d0','01a2c006-aef6-7504-bad8-31cff5d9b0d0','01a2c006-afa1-7325-adce-4ff37c4c6a8d','explorer',NULL,'look','/project______________________','[]',1798517993377,1798517993382,1,NULL,5,'"completed"','explorer#2',0);
INSERT INTO sessions VALUES(7,'01a2c006-b148-7052-8ca5-196886ee60cc','01a2c006-aef6-7504-bad8-31cff5d9b0d0','01a2c006-aef6-7504-bad8-31cff5d9b0d0','01a2c006-b148-7052-8ca5-196886ee60cc','explorer',NULL,'dig','/project______________________','[]',1798517993800,1798517993800,1,1798517993800,0,NULL,'explorer#3',0);
CREATE TABLE events (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    root    INTEGER NOT NULL,
    session INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    body    TEXT NOT NULL
, block INTEGER, start INTEGER, span INTEGER NOT NULL DEFAULT 0, is_prompt INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO events VALUES(1,1,1,1798517993218,'{"prompt":[{"type":"text","text":"Hello"}]}',NULL,NULL,0,1);
INSERT INTO events VALUES(2,1,1,1798517993218,'{"titled":"Hello"}',NULL,NULL,0,0);
INSERT INTO events VALUES(3,1,1,1798517993225,'{"text":"Hi."}',NULL,NULL,0,0);
INSERT INTO events VALUES(4,1,1,1798517993225,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0,0);
INSERT INTO events VALUES(5,1,1,1798517993225,'{"stream_complete":"completed"}',NULL,NULL,0,0);
INSERT INTO events VALUES(6,1,1,1798517993229,'{"prompt":[{"type":"text","text":"/compact"}]}',NULL,NULL,0,1);
INSERT INTO events VALUES(7,1,1,1798517993231,'',1,0,0,0);
INSERT INTO events VALUES(8,1,1,1798517993234,'',1,128,0,0);
INSERT INTO events VALUES(9,1,1,1798517993234,'',1,457,0,0);
INSERT INTO events VALUES(10,1,1,1798517993234,'',1,615,0,0);
INSERT INTO events VALUES(11,1,1,1798517993239,'{"prompt":[{"type":"text","text":"Fix ''é'' in "},{"type":"resource_link","name":"a.txt","uri":"file:///project/a.txt"},{"type":"resource","resource":{"text":"Notes","uri":"file:///project/b.txt"}},{"type":"image","data":"iVBORw0KGgo=","mimeType":"image/png"}]}',NULL,NULL,0,1);
INSERT INTO events VALUES(12,1,1,1798517993245,'',2,0,0,0);
INSERT INTO events VALUES(13,1,1,1798517993246,'',2,24,0,0);
INSERT INTO events VALUES(14,1,1,1798517993246,'',2,392,0,0);
INSERT INTO events VALUES(15,1,2,1798517993246,'{"spawn_session_start":{"child_session_id":"01a2c006-af1e-76ad-b37d-62c3b00800a5","source_name":"worker","label":"worker#1","description":"edit","prompt":"Please edit","background":false,"round":0}}',NULL,NULL,0,0);
INSERT INTO events VALUES(16,1,2,1798517993254,'',3,199,0,0);
INSERT INTO events VALUES(17,1,2,1798517993254,'',3,249,0,0);
INSERT INTO events VALUES(18,1,2,1798517993256,'',3,454,0,0);
INSERT INTO events VALUES(19,1,2,1798517993256,'',3,675,0,0);
INSERT INTO events VALUES(20,1,2,1798517993258,'',3,707,0,0);
INSERT INTO events VALUES(21,1,2,1798517993259,'',3,742,0,0);
INSERT INTO events VALUES(22,1,2,1798517993261,'',3,814,0,0);
INSERT INTO events VALUES(23,1,2,1798517993265,'',3,1420,0,0);
INSERT INTO events VALUES(24,1,3,1798517993265,'{"spawn_session_start":{"child_session_id":"01a2c006-af31-7650-86b7-b772b86c2b30","source_name":"explorer","label":"explorer#1","description":"check","prompt":"Please check","background":false,"round":0}}',NULL,NULL,0,0);
INSERT INTO events VALUES(25,1,3,1798517993271,'',5,240,0,0);
INSERT INTO events VALUES(26,1,3,1798517993271,'',5,290,0,0);
INSERT INTO events VALUES(27,1,3,1798517993272,'',5,461,0,0);
INSERT INTO events VALUES(28,1,3,1798517993273,'',5,533,0,0);
INSERT INTO events VALUES(29,1,3,1798517993276,'',5,789,0,0);
INSERT INTO events VALUES(30,1,3,1798517993276,'',5,922,0,0);
INSERT INTO events VALUES(31,1,3,1798517993276,'',5,972,0,0);
INSERT INTO events VALUES(32,1,3,1798517993276,'',5,1008,0,0);
INSERT INTO events VALUES(33,1,2,1798517993280,'{"text":"Edited it."}',NULL,NULL,0,0);
INSERT INTO events VALUES(34,1,2,1798517993280,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0,0);
INSERT INTO events VALUES(35,1,2,1798517993280,'{"task_summary":{"duration_ms":34,"changed_files":["a.txt"]}}',NULL,NULL,0,0);
INSERT INTO events VALUES(36,1,2,1798517993280,'{"stream_complete":"completed"}',NULL,NULL,0,0);
INSERT INTO events VALUES(37,1,1,1798517993285,'',4,442,0,0);
INSERT INTO events VALUES(38,1,4,1798517993285,'{"spawn_session_start":{"child_session_id":"01a2c006-af45-724d-9640-d2d00f89752c","source_name":"tester","label":"tester#1","description":"test","prompt":"Please test","background":false,"round":0}}',NULL,NULL,0,0);
INSERT INTO events VALUES(39,1,4,1798517993292,'{"text":"Half an ans"}',NULL,NULL,0,0);
INSERT INTO events VALUES(40,1,4,1798517993292,'{"task_summary":{"duration_ms":7}}',NULL,NULL,0,0);
INSERT INTO events VALUES(41,1,4,1798517993292,'{"stream_complete":{"failed":"mock:tester: the reply broke off (unexpected EOF during chunk size line)"}}',NULL,NULL,0,0);
INSERT INTO events VALUES(42,1,1,1798517993296,'',6,359,0,0);
INSERT INTO events VALUES(43,1,1,1798517993296,'',6,478,0,0);
INSERT INTO events VALUES(44,1,1,1798517993296,'',6,528,0,0);
INSERT INTO events VALUES(45,1,1,1798517993302,'{"prompt":[{"type":"text","text":"Once more"}]}',NULL,NULL,0,1);
INSERT INTO events VALUES(46,1,1,1798517993309,'{"notice":"mock:lead: HTTP 429 Too Many Requests (slow down); retrying in 0.0s (1 of 1)"}',NULL,NULL,0,0);
INSERT INTO events VALUES(47,1,1,1798517993312,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0,0);
INSERT INTO events VALUES(48,1,2,1798517993314,'{"spawn_session_start":{"child_session_id":"01a2c006-af1e-76ad-b37d-62c3b00800a5","source_name":"worker","label":"worker#1","description":"again","prompt":"Again","background":false,"round":1}}',NULL,NULL,0,0);
INSERT INTO events VALUES(49,1,2,1798517993322,'',7,165,0,0);
INSERT INTO events VALUES(50,1,2,1798517993322,'',7,215,0,0);
INSERT INTO events VALUES(51,1,2,1798517993322,'',7,334,0,0);
INSERT INTO events VALUES(52,1,2,1798517993322,'',7,472,0,0);
INSERT INTO events VALUES(53,1,2,1798517993325,'',7,505,0,0);
INSERT INTO events VALUES(54,1,2,1798517993325,'',7,541,0,0);
INSERT INTO events VALUES(55,1,2,1798517993327,'',7,614,0,0);
INSERT INTO events VALUES(56,1,2,1798517993329,'',7,722,0,0);
INSERT INTO events VALUES(57,1,2,1798517993333,'',7,1020,0,0);
INSERT INTO events VALUES(58,1,2,1798517993333,'',7,1139,0,0);
INSERT INTO events VALUES(59,1,2,1798517993333,'',7,1189,0,0);
INSERT INTO events VALUES(60,1,2,1798517993333,'',7,1225,0,0);
INSERT INTO events VALUES(61,1,1,1798517993337,'{"text":"Done."}',NULL,NULL,0,0);
INSERT INTO events VALUES(62,1,1,1798517993338,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0,0);
INSERT INTO events VALUES(63,1,1,1798517993338,'{"stream_complete":"completed"}',NULL,NULL,0,0);
INSERT INTO events VALUES(64,1,1,1798517993343,'{"prompt":[{"type":"text","text":"Long"}]}',NULL,NULL,0,1);
INSERT INTO events VALUES(65,1,1,1798517993350,'{"text":"Too lo"}',NULL,NULL,0,0);
INSERT INTO events VALUES(66,1,1,1798517993351,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0,0);
INSERT INTO events VALUES(67,1,1,1798517993351,'{"stream_complete":"max_tokens"}',NULL,NULL,0,0);
INSERT INTO events VALUES(68,1,1,1798517993354,'{"prompt":[{"type":"text","text":"Refused"}]}',NULL,NULL,0,1);
INSERT INTO events VALUES(69,1,1,1798517993361,'{"text":"No."}',NULL,NULL,0,0);
INSERT INTO events VALUES(70,1,1,1798517993362,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0,0);
INSERT INTO events VALUES(71,1,1,1798517993362,'{"stream_complete":"refusal"}',NULL,NULL,0,0);
INSERT INTO events VALUES(72,1,1,1798517993366,'{"prompt":[{"type":"text","text":"Rejected"}]}',NULL,NULL,0,1);
INSERT INTO events VALUES(73,1,1,1798517993373,'{"stream_complete":{"failed":"mock:lead: HTTP 400 Bad Request (a flagged request); the last message is left out of later requests"}}',NULL,NULL,0,0);
INSERT INTO events VALUES(74,1,1,1798517993377,'{"prompt":[{"type":"text","text":"/explorer look"}]}',NULL,NULL,0,1);
INSERT INTO events VALUES(75,1,6,1798517993377,'{"spawn_session_start":{"child_session_id":"01a2c006-afa1-7325-adce-4ff37c4c6a8d","source_name":"explorer","label":"explorer#2","description":"look","prompt":"look","background":false,"round":0}}',NULL,NULL,0,0);
INSERT INTO events VALUES(76,1,6,1798517993382,'{"text":"Seen."}',NULL,NULL,0,0);
INSERT INTO events VALUES(77,1,6,1798517993382,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0,0);
INSERT INTO events VALUES(78,1,6,1798517993382,'{"task_summary":{"duration_ms":5}}',NULL,NULL,0,0);
INSERT INTO events VALUES(79,1,6,1798517993382,'{"stream_complete":"completed"}',NULL,NULL,0,0);
INSERT INTO events VALUES(80,1,1,1798517993383,'{"text":"Seen."}',NULL,NULL,0,0);
INSERT INTO events VALUES(81,1,1,1798517993383,'{"stream_complete":"completed"}',NULL,NULL,0,0);
INSERT INTO events VALUES(82,1,1,1798517993388,'{"prompt":[{"type":"text","text":"Slowly"}]}',NULL,NULL,0,1);
INSERT INTO events VALUES(83,1,1,1798517993397,'[{"text":"Bit by bit."},[[0,0,4],[1,119,3],[1,131,4]]]',NULL,NULL,2,0);
INSERT INTO events VALUES(86,1,1,1798517993772,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0,0);
INSERT INTO events VALUES(87,1,1,1798517993773,'{"stream_complete":"completed"}',NULL,NULL,0,0);
INSERT INTO events VALUES(88,1,1,1798517993773,'{"plan":{"entries":[{"content":"Ship","priority":"high","status":"pending"}]}}',NULL,NULL,0,0);
INSERT INTO events VALUES(89,1,1,1798517993773,'{"usage":{"input_tokens":9,"output_tokens":1,"cost":{"amount":0.5,"currency":"USD"},"context":[10,1000]}}',NULL,NULL,0,0);
INSERT INTO events VALUES(90,1,1,1798517993773,'{"prompt":[{"type":"text","text":"max_steps"}]}',NULL,NULL,0,0);
INSERT INTO events VALUES(91,1,1,1798517993773,'{"stream_complete":"max_steps"}',NULL,NULL,0,0);
INSERT INTO events VALUES(92,1,1,1798517993773,'{"prompt":[{"type":"text","text":"timed_out"}]}',NULL,NULL,0,0);
INSERT INTO events VALUES(93,1,1,1798517993773,'{"stream_complete":"timed_out"}',NULL,NULL,0,0);
INSERT INTO events VALUES(94,1,1,1798517993773,'{"prompt":[{"type":"text","text":"cancelled"}]}',NULL,NULL,0,0);
INSERT INTO events VALUES(95,1,1,1798517993773,'{"stream_complete":"cancelled"}',NULL,NULL,0,0);
INSERT INTO events VALUES(96,1,1,1798517993773,'{"prompt":[{"type":"text","text":"interrupted"}]}',NULL,NULL,0,0);
INSERT INTO events VALUES(97,1,1,1798517993773,'{"stream_complete":"interrupted"}',NULL,NULL,0,0);
INSERT INTO events VALUES(98,1,1,1798517993789,'{"prompt":[{"type":"text","text":"Last"}]}',NULL,NULL,0,1);
INSERT INTO events VALUES(99,1,1,1798517993800,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0,0);
INSERT INTO events VALUES(100,1,7,1798517993800,'{"spawn_session_start":{"child_session_id":"01a2c006-b148-7052-8ca5-196886ee60cc","source_name":"explorer","label":"explorer#3","description":"dig","prompt":"Please dig","background":false,"round":0}}',NULL,NULL,0,0);
INSERT INTO events VALUES(101,1,7,1798517993807,'{"text":"Cut sho"}',NULL,NULL,0,0);
CREATE TABLE notes (
    seq      INTEGER PRIMARY KEY,
    session  INTEGER NOT NULL,
    topic    TEXT NOT NULL,
    -- 1 if this note stands for all earlier ones of its topic.
    restarts INTEGER NOT NULL,
    body     TEXT NOT NULL
, block INTEGER, start INTEGER) STRICT;
INSERT INTO notes VALUES(1,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(2,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Hello"}]}}',NULL,NULL);
INSERT INTO notes VALUES(3,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Hi."}]}}',NULL,NULL);
INSERT INTO notes VALUES(4,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(5,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(6,1,'conversation',1,'',1,178);
INSERT INTO notes VALUES(7,1,'seen',1,'',1,452);
INSERT INTO notes VALUES(8,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(9,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Fix ''é'' in "},{"type":"text","text":"[a.txt](file:///project/a.txt) (path: /project/a.txt)"},{"type":"text","text":"<context uri=\"file:///project/b.txt\">\nNotes\n</context>"},{"type":"image","mime_type":"image/png","base64":"iVBORw0KGgo="}]}}',NULL,NULL);
INSERT INTO notes VALUES(10,1,'conversation',0,'',2,47);
INSERT INTO notes VALUES(11,1,'conversation',0,'',2,364);
INSERT INTO notes VALUES(12,1,'tasks',0,'',2,442);
INSERT INTO notes VALUES(13,1,'conversation',0,'',2,493);
INSERT INTO notes VALUES(14,2,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(15,2,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please edit"}]}}',NULL,NULL);
INSERT INTO notes VALUES(16,2,'conversation',0,'',3,0);
INSERT INTO notes VALUES(17,2,'conversation',0,'',3,171);
INSERT INTO notes VALUES(18,2,'conversation',0,'',3,1065);
INSERT INTO notes VALUES(19,2,'conversation',0,'',3,1205);
INSERT INTO notes VALUES(20,2,'conversation',0,'',3,1392);
INSERT INTO notes VALUES(21,2,'tasks',0,'',3,1470);
INSERT INTO notes VALUES(22,2,'conversation',0,'',3,1521);
INSERT INTO notes VALUES(23,3,'conversation',0,'',5,0);
INSERT INTO notes VALUES(24,3,'conversation',0,'',5,7);
INSERT INTO notes VALUES(25,3,'conversation',0,'',5,83);
INSERT INTO notes VALUES(26,3,'conversation',0,'',5,212);
INSERT INTO notes VALUES(27,3,'conversation',0,'',5,686);
INSERT INTO notes VALUES(28,3,'conversation',0,'',5,813);
INSERT INTO notes VALUES(29,3,'conversation',0,'',5,894);
INSERT INTO notes VALUES(30,2,'tasks',0,'{"delivered":"01a2c006-af31-7650-86b7-b772b86c2b30"}',NULL,NULL);
INSERT INTO notes VALUES(31,2,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_4_0","name":"task","text":"Looks right.\n\nlabel: explorer#1\n\nsession_id: 01a2c006-af31-7650-86b7-b772b86c2b30","is_error":false}}',NULL,NULL);
INSERT INTO notes VALUES(32,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Edited it."}]}}',NULL,NULL);
INSERT INTO notes VALUES(33,2,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(34,1,'tasks',0,'',4,0);
INSERT INTO notes VALUES(35,1,'conversation',0,'',4,53);
INSERT INTO notes VALUES(36,1,'conversation',0,'',4,231);
INSERT INTO notes VALUES(37,1,'conversation',0,'',4,414);
INSERT INTO notes VALUES(38,1,'tasks',0,'',4,492);
INSERT INTO notes VALUES(39,1,'conversation',0,'',4,543);
INSERT INTO notes VALUES(40,4,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(41,4,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please test"}]}}',NULL,NULL);
INSERT INTO notes VALUES(42,4,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Half an ans"}]}}',NULL,NULL);
INSERT INTO notes VALUES(43,1,'tasks',0,'',6,0);
INSERT INTO notes VALUES(44,1,'conversation',0,'',6,53);
INSERT INTO notes VALUES(45,1,'conversation',0,'',6,376);
INSERT INTO notes VALUES(46,1,'conversation',0,'',6,450);
INSERT INTO notes VALUES(47,1,'tasks',1,'{"known":[]}',NULL,NULL);
INSERT INTO notes VALUES(48,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(49,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Once more"}]}}',NULL,NULL);
INSERT INTO notes VALUES(50,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_12_0","name":"task","arguments":"{\"agent\":\"worker\",\"prompt\":\"Again\",\"description\":\"again\",\"session_id\":\"01a2c006-af1e-76ad-b37d-62c3b00800a5\"}"}]}}',NULL,NULL);
INSERT INTO notes VALUES(51,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(52,1,'tasks',0,'{"started":"01a2c006-af1e-76ad-b37d-62c3b00800a5"}',NULL,NULL);
INSERT INTO notes VALUES(53,1,'conversation',0,'{"delegated":{"call_id":"call_12_0","session_id":"01a2c006-af1e-76ad-b37d-62c3b00800a5"}}',NULL,NULL);
INSERT INTO notes VALUES(54,2,'tasks',1,'{"known":[]}',NULL,NULL);
INSERT INTO notes VALUES(55,2,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(56,2,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Again"}]}}',NULL,NULL);
INSERT INTO notes VALUES(57,2,'conversation',0,'',7,0);
INSERT INTO notes VALUES(58,2,'conversation',0,'',7,137);
INSERT INTO notes VALUES(59,2,'conversation',0,'',7,919);
INSERT INTO notes VALUES(60,2,'conversation',0,'',7,1037);
INSERT INTO notes VALUES(61,2,'conversation',0,'',7,1111);
INSERT INTO notes VALUES(62,1,'tasks',0,'{"delivered":"01a2c006-af1e-76ad-b37d-62c3b00800a5"}',NULL,NULL);
INSERT INTO notes VALUES(63,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_12_0","name":"task","text":"Done.\n\nlabel: worker#1\n\nsession_id: 01a2c006-af1e-76ad-b37d-62c3b00800a5","is_error":false}}',NULL,NULL);
INSERT INTO notes VALUES(64,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}]}}',NULL,NULL);
INSERT INTO notes VALUES(65,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(66,1,'tasks',1,'{"known":[]}',NULL,NULL);
INSERT INTO notes VALUES(67,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(68,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Long"}]}}',NULL,NULL);
INSERT INTO notes VALUES(69,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Too lo"}]}}',NULL,NULL);
INSERT INTO notes VALUES(70,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(71,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(72,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Refused"}]}}',NULL,NULL);
INSERT INTO notes VALUES(73,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"No."}]}}',NULL,NULL);
INSERT INTO notes VALUES(74,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(75,1,'conversation',0,'"refused"',NULL,NULL);
INSERT INTO notes VALUES(76,1,'seen',1,'null',NULL,NULL);
INSERT INTO notes VALUES(77,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(78,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Rejected"}]}}',NULL,NULL);
INSERT INTO notes VALUES(79,1,'conversation',0,'"rejected"',NULL,NULL);
INSERT INTO notes VALUES(80,1,'seen',1,'null',NULL,NULL);
INSERT INTO notes VALUES(81,1,'tasks',0,'{"started":"01a2c006-afa1-7325-adce-4ff37c4c6a8d"}',NULL,NULL);
INSERT INTO notes VALUES(82,6,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(83,6,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"look"}]}}',NULL,NULL);
INSERT INTO notes VALUES(84,6,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Seen."}]}}',NULL,NULL);
INSERT INTO notes VALUES(85,6,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(86,1,'tasks',0,'{"delivered":"01a2c006-afa1-7325-adce-4ff37c4c6a8d"}',NULL,NULL);
INSERT INTO notes VALUES(87,1,'news',0,'"[Earlier, the user gave `explorer` this task directly: look\n\nIts result:\nSeen.\n\nlabel: explorer#2\n\nsession_id: 01a2c006-afa1-7325-adce-4ff37c4c6a8d]"',NULL,NULL);
INSERT INTO notes VALUES(88,1,'tasks',1,'{"known":[]}',NULL,NULL);
INSERT INTO notes VALUES(89,1,'news',1,'null',NULL,NULL);
INSERT INTO notes VALUES(90,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(91,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"[Earlier, the user gave `explorer` this task directly: look\n\nIts result:\nSeen.\n\nlabel: explorer#2\n\nsession_id: 01a2c006-afa1-7325-adce-4ff37c4c6a8d]"},{"type":"text","text":"Slowly"}]}}',NULL,NULL);
INSERT INTO notes VALUES(92,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Bit by bit."}]}}',NULL,NULL);
INSERT INTO notes VALUES(93,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(94,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(95,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Last"}]}}',NULL,NULL);
INSERT INTO notes VALUES(96,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_21_0","name":"task","arguments":"{\"agent\":\"explorer\",\"prompt\":\"Please dig\",\"description\":\"dig\"}"}]}}',NULL,NULL);
INSERT INTO notes VALUES(97,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(98,1,'tasks',0,'{"started":"01a2c006-b148-7052-8ca5-196886ee60cc"}',NULL,NULL);
INSERT INTO notes VALUES(99,1,'conversation',0,'{"delegated":{"call_id":"call_21_0","session_id":"01a2c006-b148-7052-8ca5-196886ee60cc"}}',NULL,NULL);
INSERT INTO notes VALUES(100,7,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(101,7,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please dig"}]}}',NULL,NULL);
CREATE TABLE blocks (
    key  INTEGER PRIMARY KEY AUTOINCREMENT,
    data BLOB NOT NULL
) STRICT;
INSERT INTO blocks VALUES(1,X'28b52ffd608701bd0a0046d63f1f604b741f8f8e154990246e5c4b1f2b886e3c3408482fe0fe1f4d22c055be0235003600360098f059e5fcaa07132eab4f6f5d585eae55ad4e3d75fed4d5011ea8ebd5634245270431c7031983b5b2e0c0ef7c57d6ca4559cc8f8bff9d11266c75c68d8b84035d9b745788d15f32827879c698108880037df5e1579e45abb44967b8305a4377ed863b5256e181ce3edf03cdb15f72065e8b13f7e9fcbd2b53d05e3e5d664ec1a4f6ca7b9a194eb179ae0c5bcbaa7b833b34276ed539b3f97e479080c737e8478a4653a0d47e4f5ac35ffde505932e632db6466b01076eb3c794b4a42180c0228756e7f99c25f5187dd56e4e11161910586491e4a00d71273821203042c29cba07bd0e9025a3ce45bc149072056004e30536cf6743286d4c5ac0b316c8d40066f3d6913846f32c8d6c68c3025a32fb52df982a2d2cddc8edd8c623f56ad6a4b25dae229e8b890217a126721b8a1d');
INSERT INTO blocks VALUES(2,X'28b52ffd6046013d0a0086933a224069ac03b89a3224285be217a34d1a954041fd5023776de23c0c43f1952e8aa0634c2f002e00300091c13ab7d4e7e90db5d931ebd7f745f9687d9b32afd3b01ede738d0381c2f623c33cc0b6b67d3bf0f566342832fa515f67eee9ef29b3bc18d39cf3c821a156d81c6b2b7b7ac344e7eb72994b88f279bafc94dea0839175e5d7f759e8072b21d679303f6174fd38c9f0b2766c0fcbbaafe0719474456e2363e3cabad2709b5e890ed7819a54d676143e3d5992258609a3635e6601aa9480520b0493240ea6402c0ea609c5b108821e09a5984411f596dadc507c526a69e8810e5208b2ce709bd82c25201014aad20e370f2c079328020207853730afbbc5461eb4d0ea152ed20875694df7779e1b5b801aca9d903def9b4f2006661bc86cebd8f8a021875da401b10f7c2e507901d9b24800a8e0fa680ea15436d00a02d54161509c');
INSERT INTO blocks VALUES(3,X'28b52ffd604a05951100061c5224306d9c03c59a6b92ec726dd1e508f91d51cfd740390e9a706418f8abf6807819c16481014200480044008e8367d49986e8803cb3ce3874c633d29f3e1064b339fae4bbbad22c9aaf3bedeace256b1c84fd758d117d69619d7b335ebd5f3637e6fcba3ab897d61592ccfa5c0a51ee15c324d034d307b851e0ebd2026c9d0c3ae7b5c8d5936ece81ebd608cea58183bdd9dc3404af14a56928be0629cbb2ce4f23b01d5d88539f4b00d3c4307d3a13e98bf42ded264a59baa89b2cc96a68481c7510eb2eebfa9abbd256171fc85efb3a439dcdab113f8d70360f36e6f6acc6c744fa1ea3a01e8fe6f4d37e9031eb42e0c6e991beafaf7f1d210053531e9012a24e9d8543c118050e45a3e148341c8c828442c0682496c523130c45618a5c94d896b13a11a60e2c514e7509f1811b5717ba08a14f2119e1ec0165978ff585bbda70c092240fdc471257a8511d424a992bd116a454680d300242109a341e12c0d3598e824ea08c414840d1041333c1c44c9ac4c56237cbc1b57c3bb828c2a871316b2b5ebe0c8a90d9b3658ef7c0a65f8f4be5949d89b247dc8a87c0c5bd7d509f86a8bf17199638b092d2d7f6165810cb408a8907161f2ca45c816f5102643a3cd1220c6b5a7bc67b240c1e7c0dfa23b2c1c1058a8a463cb2c1549648a0c19e31940779d3e7e7b19deb532080362341d206eb0828ea51ad634110203b32347d920882732c48c5db8781bba971cb0a56d074ab19753389c82252a05fc98b181da10a3c07d30bedfbf8338f5378a45401');
INSERT INTO blocks VALUES(4,X'28b52ffd6078017d0a0086d43e2240699d03b8da1812d3e7e2b0fba1b5c46ec66c6eea49ca9b4a7f39f04c8c3b4e7a5d35003400320013ef74a0947df685729e625f4899373a55a88ed0b5126b2d0ccfc224ae312c12a74c93acc2d08459eb59545967773bd7e0c175a70273aec3efc8c1dc73a27ccccb0ac0dcc694070783bb50185b6c01fd0eb7fd9cc0d91b61fbc81bac91c6235f9ce53910ea73e40d030faf3b9675e18014c929bd216f739bb7dfd85bc785f48d7adc6882a62e272125f4290276eea952d4e6c7acd5325406fb9401858a5268e1ba6741348a04632db7b8641d1845e20e4b93200e3db5b92779642da72729be69290a3bc76dc83e35b11654afdea27c2dbd191f00b68040ba1b247600ed8517ab2b413bda177e5597bd298d505d868bae9ffba0d486eeb99295bacf0e402d630e3a015b06e62c4d410a839f59406af567167035538291792a9ba19b3a69f5eaac354401');
INSERT INTO blocks VALUES(5,X'28b52ffd601003ad0c006616402160879b030d8bbe2531a3a56d25c69136e4065e2a98e6c22269df1f8d180016c4093400360037008b62efb5cbe6c59c312ee29b451b4b4139950d3ca1f743fbe9ea1cf41f453af7a673f455864f57f6f64fba329259db1fc2ddc27ef01d21886ae8b8051104229d9d36af195dc8199ff4a30df9243d69743a4f9e3b6d90b1797426759fae2dddd11105a09eceaca3339601adcc696f71ebe90c3b9b9975196f9df8f48423f768110faa173578eb1c9efe28deea5c1e63dc6a8e5e60520958af4e309601ecf566b3ea84a85aea36a773530b9983cdd620ab86f3866e30d616b8794f40996541fabe5d55fcc420ebc62b8ae21287ba4e102e5114a59db67b8b0638202002420862d21eb91fe01a310397fa0d3df8b5bab622287821820c2e398074ebf94317a88bda7100a183c3ba0289027c5cc01b4343bf425510d07d1159520df018d60b7a94cdeb16674119a69b8fcd70d73a067850a0080401760ddc9881f15363dd2cad7d0c9a4ca2670544d66e30478d5e50e705aed28875a9a10bea7c345b125ac6a49a735b8bea3b1ffc436a707b');
INSERT INTO blocks VALUES(6,X'28b52ffd603001d50a00b6d64423308ddb546dde44db94ad41b8c9acf0d9e07a68d93c20e2e185a991f749d2c200023c013d003a003a00ceada38bbe8bceb071efbd2e65f7a04e4bb961dd39d229515187e18048228f528cc118d5784818d660401847e359e6a194c3d885d2a58c213b34c74ca70fdc31209fe725430f322484931826533e17e477fe05392fcac5d8b52d4805c55bb727ff75b2c6329992a04bff815f17857ca36d5d543591d604dc78d325176b4dbfe6cebe00c8e598619df7666f3e6e0d7ab2d26d7bb852fa1ff4a42702dccd2547344fa823c5c9866e30b22c402048c6efb014898ab2672745cf69a265f8fef1e9a254f351ea16d562b1d49ba1f73a455f8e1696b204f13a292cf5def7e6be0aee37a04b2b1ce12f850fc21a002e02fc105ad5056e4a235497eaa2ebe73e3135f550b082d972a8840127531f8068036eb4c5727058b3eb42b23ed9043ce3318a86c6031366cd004d9db47a75d61aa2');
INSERT INTO blocks VALUES(7,X'28b52ffd60e903ad0d0066553d20404bdc0638ffb6584512b6b6c5d658a2213037b0566e53b189624da4e3ae39133100360034008b475f604c68a8472f9480a19eaeaca333868962cef5d39369e83b07e9dc8bccd15bb17931e3d393b9bd939e0964ce76278c210173bdd8acfab9a3a250fd185daf308c74d65c5c2bb98f31db9dc3f3203c7f7e34432310a031f9917e288aadb9e48773cdf61201e9fc1a9b371bd65c1895bac5bcda26f31c41103df4586004419eb2355b5dc29c9b70cb3c060deed1b35f920ca96b393aebd50601874735cc6d1e30d2b935ee531a165b7bac164644aa2b7892192aa4afdb4dc54dea137b9cdba4ea8194ec644c73891180daba1e49a801961188a9920995b61e631014c394320f1220230dc8b320a51433cad4c43733cb2cb3d8d40792154009792b9d2a0389bea644302b0582bcf9ad0b48c274039260d7d72309237ae70e985aba9af12afcb372ec1f73b0c06189ad091a56c37938fe1217c7f84c48c0ca3cc830f6489e024b1b38a349a45949817dea09acdfdb248596dc1142f8a402260235663e64aba1de49e81a16e26c34980174aa3403f3ce78ba4a8b612b5aad1ce75bb16a4ad94fcf06a806ec47d50b27832a');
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
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('sessions',7);
INSERT INTO sqlite_sequence VALUES('events',101);
INSERT INTO sqlite_sequence VALUES('blocks',7);
CREATE INDEX sessions_by_root ON sessions (root_id);
CREATE INDEX sessions_by_parent ON sessions (parent_id, handle) WHERE parent_id IS NOT NULL;
CREATE INDEX listed ON sessions (updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX listed_by_cwd ON sessions (cwd, updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX events_by_root ON events (root);
CREATE INDEX events_by_session ON events (session);
CREATE INDEX notes_by_topic ON notes (session, topic);
CREATE INDEX events_by_block ON events (block) WHERE block IS NOT NULL;
CREATE INDEX notes_by_block ON notes (block) WHERE block IS NOT NULL;
CREATE INDEX running ON sessions (key) WHERE parent_id IS NULL AND running_since IS NOT NULL;
CREATE INDEX prompts ON events (root) WHERE is_prompt;
COMMIT;
