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
INSERT INTO sessions VALUES(1,'01a2bffc-f378-7148-a121-002db73ec344',NULL,'01a2bffc-f378-7148-a121-002db73ec344','01a2bffc-f378-7148-a121-002db73ec344','lead',NULL,'Hello','/project______________________','[]',1798517355393,1798517355578,9,1798517355565,121,NULL,NULL,0);
INSERT INTO sessions VALUES(2,'01a2bffc-f3a0-7266-8352-f4d0b7048a55','01a2bffc-f378-7148-a121-002db73ec344','01a2bffc-f378-7148-a121-002db73ec344','01a2bffc-f3a0-7266-8352-f4d0b7048a55','worker',NULL,'again','/project______________________','[]',1798517355424,1798517355500,2,NULL,46,'"completed"','worker#1',0);
INSERT INTO sessions VALUES(3,'01a2bffc-f3b0-76f6-87ea-75b695931e24','01a2bffc-f3a0-7266-8352-f4d0b7048a55','01a2bffc-f378-7148-a121-002db73ec344','01a2bffc-f3b0-76f6-87ea-75b695931e24','explorer',NULL,'check','/project______________________','[]',1798517355440,1798517355449,1,NULL,9,'"completed"','explorer#1',0);
INSERT INTO sessions VALUES(4,'01a2bffc-f3c1-7153-85f5-01ca4848892e','01a2bffc-f378-7148-a121-002db73ec344','01a2bffc-f378-7148-a121-002db73ec344','01a2bffc-f3c1-7153-85f5-01ca4848892e','tester',NULL,'test','/project______________________','[]',1798517355457,1798517355464,1,NULL,7,'{"failed":"mock:tester: the reply broke off (unexpected EOF during chunk size line)"}','tester#1',0);
INSERT INTO sessions VALUES(6,'01a2bffc-f415-75f9-81c6-02febd1a072d','01a2bffc-f378-7148-a121-002db73ec344','01a2bffc-f378-7148-a121-002db73ec344','01a2bffc-f415-75f9-81c6-02febd1a072d','explorer',NULL,'look','/project______________________','[]',1798517355541,1798517355546,1,NULL,5,'"completed"','explorer#2',0);
INSERT INTO sessions VALUES(7,'01a2bffc-f436-77fe-83e6-e95d6a31f076','01a2bffc-f378-7148-a121-002db73ec344','01a2bffc-f378-7148-a121-002db73ec344','01a2bffc-f436-77fe-83e6-e95d6a31f076','explorer',NULL,'dig','/project______________________','[]',1798517355574,1798517355574,1,1798517355574,0,NULL,'explorer#3',0);
CREATE TABLE events (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    root    INTEGER NOT NULL,
    session INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    body    TEXT NOT NULL
, block INTEGER, start INTEGER, is_prompt INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO events VALUES(1,1,1,1798517355398,'{"prompt":[{"type":"text","text":"Hello"}]}',NULL,NULL,1);
INSERT INTO events VALUES(2,1,1,1798517355398,'{"titled":"Hello"}',NULL,NULL,0);
INSERT INTO events VALUES(3,1,1,1798517355405,'{"text":"Hi."}',NULL,NULL,0);
INSERT INTO events VALUES(4,1,1,1798517355405,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0);
INSERT INTO events VALUES(5,1,1,1798517355405,'{"stream_complete":"completed"}',NULL,NULL,0);
INSERT INTO events VALUES(6,1,1,1798517355408,'{"prompt":[{"type":"text","text":"/compact"}]}',NULL,NULL,1);
INSERT INTO events VALUES(7,1,1,1798517355410,'',1,0,0);
INSERT INTO events VALUES(8,1,1,1798517355413,'',1,128,0);
INSERT INTO events VALUES(9,1,1,1798517355413,'',1,457,0);
INSERT INTO events VALUES(10,1,1,1798517355413,'',1,615,0);
INSERT INTO events VALUES(11,1,1,1798517355417,'{"prompt":[{"type":"text","text":"Fix ''é'' in "},{"type":"resource_link","name":"a.txt","uri":"file:///project/a.txt"},{"type":"resource","resource":{"text":"Notes","uri":"file:///project/b.txt"}},{"type":"image","data":"iVBORw0KGgo=","mimeType":"image/png"}]}',NULL,NULL,1);
INSERT INTO events VALUES(12,1,1,1798517355423,'',2,0,0);
INSERT INTO events VALUES(13,1,1,1798517355424,'',2,24,0);
INSERT INTO events VALUES(14,1,1,1798517355424,'',2,392,0);
INSERT INTO events VALUES(15,1,2,1798517355424,'{"spawn_session_start":{"child_session_id":"01a2bffc-f3a0-7266-8352-f4d0b7048a55","source_name":"worker","label":"worker#1","description":"edit","prompt":"Please edit","background":false,"round":0}}',NULL,NULL,0);
INSERT INTO events VALUES(16,1,2,1798517355430,'',3,199,0);
INSERT INTO events VALUES(17,1,2,1798517355430,'',3,249,0);
INSERT INTO events VALUES(18,1,2,1798517355433,'',3,454,0);
INSERT INTO events VALUES(19,1,2,1798517355433,'',3,675,0);
INSERT INTO events VALUES(20,1,2,1798517355434,'',3,707,0);
INSERT INTO events VALUES(21,1,2,1798517355435,'',3,742,0);
INSERT INTO events VALUES(22,1,2,1798517355437,'',3,814,0);
INSERT INTO events VALUES(23,1,2,1798517355440,'',3,1420,0);
INSERT INTO events VALUES(24,1,3,1798517355440,'{"spawn_session_start":{"child_session_id":"01a2bffc-f3b0-76f6-87ea-75b695931e24","source_name":"explorer","label":"explorer#1","description":"check","prompt":"Please check","background":false,"round":0}}',NULL,NULL,0);
INSERT INTO events VALUES(25,1,3,1798517355445,'',4,240,0);
INSERT INTO events VALUES(26,1,3,1798517355445,'',4,290,0);
INSERT INTO events VALUES(27,1,3,1798517355446,'',4,461,0);
INSERT INTO events VALUES(28,1,3,1798517355447,'',4,533,0);
INSERT INTO events VALUES(29,1,3,1798517355449,'',4,789,0);
INSERT INTO events VALUES(30,1,3,1798517355449,'',4,922,0);
INSERT INTO events VALUES(31,1,3,1798517355449,'',4,972,0);
INSERT INTO events VALUES(32,1,3,1798517355449,'',4,1007,0);
INSERT INTO events VALUES(33,1,2,1798517355453,'{"text":"Edited it."}',NULL,NULL,0);
INSERT INTO events VALUES(34,1,2,1798517355453,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0);
INSERT INTO events VALUES(35,1,2,1798517355453,'{"task_summary":{"duration_ms":28,"changed_files":["a.txt"]}}',NULL,NULL,0);
INSERT INTO events VALUES(36,1,2,1798517355453,'{"stream_complete":"completed"}',NULL,NULL,0);
INSERT INTO events VALUES(37,1,1,1798517355457,'',5,442,0);
INSERT INTO events VALUES(38,1,4,1798517355457,'{"spawn_session_start":{"child_session_id":"01a2bffc-f3c1-7153-85f5-01ca4848892e","source_name":"tester","label":"tester#1","description":"test","prompt":"Please test","background":false,"round":0}}',NULL,NULL,0);
INSERT INTO events VALUES(39,1,4,1798517355463,'{"text":"Half an ans"}',NULL,NULL,0);
INSERT INTO events VALUES(40,1,4,1798517355464,'{"task_summary":{"duration_ms":7}}',NULL,NULL,0);
INSERT INTO events VALUES(41,1,4,1798517355464,'{"stream_complete":{"failed":"mock:tester: the reply broke off (unexpected EOF during chunk size line)"}}',NULL,NULL,0);
INSERT INTO events VALUES(42,1,1,1798517355468,'',6,359,0);
INSERT INTO events VALUES(43,1,1,1798517355468,'',6,478,0);
INSERT INTO events VALUES(44,1,1,1798517355468,'',6,528,0);
INSERT INTO events VALUES(45,1,1,1798517355473,'{"prompt":[{"type":"text","text":"Once more"}]}',NULL,NULL,1);
INSERT INTO events VALUES(46,1,1,1798517355480,'{"notice":"mock:lead: HTTP 429 Too Many Requests (slow down); retrying in 0.0s (1 of 1)"}',NULL,NULL,0);
INSERT INTO events VALUES(47,1,1,1798517355482,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0);
INSERT INTO events VALUES(48,1,2,1798517355483,'{"spawn_session_start":{"child_session_id":"01a2bffc-f3a0-7266-8352-f4d0b7048a55","source_name":"worker","label":"worker#1","description":"again","prompt":"Again","background":false,"round":1}}',NULL,NULL,0);
INSERT INTO events VALUES(49,1,2,1798517355489,'',7,165,0);
INSERT INTO events VALUES(50,1,2,1798517355489,'',7,215,0);
INSERT INTO events VALUES(51,1,2,1798517355489,'',7,334,0);
INSERT INTO events VALUES(52,1,2,1798517355489,'',7,472,0);
INSERT INTO events VALUES(53,1,2,1798517355491,'',7,505,0);
INSERT INTO events VALUES(54,1,2,1798517355491,'',7,541,0);
INSERT INTO events VALUES(55,1,2,1798517355493,'',7,614,0);
INSERT INTO events VALUES(56,1,2,1798517355495,'',7,722,0);
INSERT INTO events VALUES(57,1,2,1798517355499,'',7,1020,0);
INSERT INTO events VALUES(58,1,2,1798517355499,'',7,1139,0);
INSERT INTO events VALUES(59,1,2,1798517355500,'',7,1189,0);
INSERT INTO events VALUES(60,1,2,1798517355500,'',7,1225,0);
INSERT INTO events VALUES(61,1,1,1798517355504,'{"text":"Done."}',NULL,NULL,0);
INSERT INTO events VALUES(62,1,1,1798517355504,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0);
INSERT INTO events VALUES(63,1,1,1798517355504,'{"stream_complete":"completed"}',NULL,NULL,0);
INSERT INTO events VALUES(64,1,1,1798517355509,'{"prompt":[{"type":"text","text":"Long"}]}',NULL,NULL,1);
INSERT INTO events VALUES(65,1,1,1798517355516,'{"text":"Too lo"}',NULL,NULL,0);
INSERT INTO events VALUES(66,1,1,1798517355516,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0);
INSERT INTO events VALUES(67,1,1,1798517355516,'{"stream_complete":"max_tokens"}',NULL,NULL,0);
INSERT INTO events VALUES(68,1,1,1798517355520,'{"prompt":[{"type":"text","text":"Refused"}]}',NULL,NULL,1);
INSERT INTO events VALUES(69,1,1,1798517355526,'{"text":"No."}',NULL,NULL,0);
INSERT INTO events VALUES(70,1,1,1798517355527,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0);
INSERT INTO events VALUES(71,1,1,1798517355527,'{"stream_complete":"refusal"}',NULL,NULL,0);
INSERT INTO events VALUES(72,1,1,1798517355530,'{"prompt":[{"type":"text","text":"Rejected"}]}',NULL,NULL,1);
INSERT INTO events VALUES(73,1,1,1798517355537,'{"stream_complete":{"failed":"mock:lead: HTTP 400 Bad Request (a flagged request); the last message is left out of later requests"}}',NULL,NULL,0);
INSERT INTO events VALUES(74,1,1,1798517355541,'{"prompt":[{"type":"text","text":"/explorer look"}]}',NULL,NULL,1);
INSERT INTO events VALUES(75,1,6,1798517355541,'{"spawn_session_start":{"child_session_id":"01a2bffc-f415-75f9-81c6-02febd1a072d","source_name":"explorer","label":"explorer#2","description":"look","prompt":"look","background":false,"round":0}}',NULL,NULL,0);
INSERT INTO events VALUES(76,1,6,1798517355546,'{"text":"Seen."}',NULL,NULL,0);
INSERT INTO events VALUES(77,1,6,1798517355546,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0);
INSERT INTO events VALUES(78,1,6,1798517355546,'{"task_summary":{"duration_ms":5}}',NULL,NULL,0);
INSERT INTO events VALUES(79,1,6,1798517355546,'{"stream_complete":"completed"}',NULL,NULL,0);
INSERT INTO events VALUES(80,1,1,1798517355547,'{"text":"Seen."}',NULL,NULL,0);
INSERT INTO events VALUES(81,1,1,1798517355547,'{"stream_complete":"completed"}',NULL,NULL,0);
INSERT INTO events VALUES(82,1,1,1798517355547,'{"plan":{"entries":[{"content":"Ship","priority":"high","status":"pending"}]}}',NULL,NULL,0);
INSERT INTO events VALUES(83,1,1,1798517355547,'{"usage":{"input_tokens":9,"output_tokens":1,"cost":{"amount":0.5,"currency":"USD"},"context":[10,1000]}}',NULL,NULL,0);
INSERT INTO events VALUES(84,1,1,1798517355547,'{"prompt":[{"type":"text","text":"max_steps"}]}',NULL,NULL,0);
INSERT INTO events VALUES(85,1,1,1798517355547,'{"stream_complete":"max_steps"}',NULL,NULL,0);
INSERT INTO events VALUES(86,1,1,1798517355547,'{"prompt":[{"type":"text","text":"timed_out"}]}',NULL,NULL,0);
INSERT INTO events VALUES(87,1,1,1798517355547,'{"stream_complete":"timed_out"}',NULL,NULL,0);
INSERT INTO events VALUES(88,1,1,1798517355547,'{"prompt":[{"type":"text","text":"cancelled"}]}',NULL,NULL,0);
INSERT INTO events VALUES(89,1,1,1798517355547,'{"stream_complete":"cancelled"}',NULL,NULL,0);
INSERT INTO events VALUES(90,1,1,1798517355547,'{"prompt":[{"type":"text","text":"interrupted"}]}',NULL,NULL,0);
INSERT INTO events VALUES(91,1,1,1798517355547,'{"stream_complete":"interrupted"}',NULL,NULL,0);
INSERT INTO events VALUES(92,1,1,1798517355565,'{"prompt":[{"type":"text","text":"Last"}]}',NULL,NULL,1);
INSERT INTO events VALUES(93,1,1,1798517355574,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL,0);
INSERT INTO events VALUES(94,1,7,1798517355574,'{"spawn_session_start":{"child_session_id":"01a2bffc-f436-77fe-83e6-e95d6a31f076","source_name":"explorer","label":"explorer#3","description":"dig","prompt":"Please dig","background":false,"round":0}}',NULL,NULL,0);
INSERT INTO events VALUES(95,1,7,1798517355578,'{"text":"Cut sho"}',NULL,NULL,0);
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
INSERT INTO notes VALUES(23,3,'conversation',0,'',4,0);
INSERT INTO notes VALUES(24,3,'conversation',0,'',4,7);
INSERT INTO notes VALUES(25,3,'conversation',0,'',4,83);
INSERT INTO notes VALUES(26,3,'conversation',0,'',4,212);
INSERT INTO notes VALUES(27,3,'conversation',0,'',4,686);
INSERT INTO notes VALUES(28,3,'conversation',0,'',4,813);
INSERT INTO notes VALUES(29,3,'conversation',0,'',4,894);
INSERT INTO notes VALUES(30,2,'tasks',0,'{"delivered":"01a2bffc-f3b0-76f6-87ea-75b695931e24"}',NULL,NULL);
INSERT INTO notes VALUES(31,2,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_4_0","name":"task","text":"Looks right.\n\nlabel: explorer#1\n\nsession_id: 01a2bffc-f3b0-76f6-87ea-75b695931e24","is_error":false}}',NULL,NULL);
INSERT INTO notes VALUES(32,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Edited it."}]}}',NULL,NULL);
INSERT INTO notes VALUES(33,2,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(34,1,'tasks',0,'',5,0);
INSERT INTO notes VALUES(35,1,'conversation',0,'',5,53);
INSERT INTO notes VALUES(36,1,'conversation',0,'',5,231);
INSERT INTO notes VALUES(37,1,'conversation',0,'',5,414);
INSERT INTO notes VALUES(38,1,'tasks',0,'',5,492);
INSERT INTO notes VALUES(39,1,'conversation',0,'',5,543);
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
INSERT INTO notes VALUES(50,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_12_0","name":"task","arguments":"{\"agent\":\"worker\",\"prompt\":\"Again\",\"description\":\"again\",\"session_id\":\"01a2bffc-f3a0-7266-8352-f4d0b7048a55\"}"}]}}',NULL,NULL);
INSERT INTO notes VALUES(51,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(52,1,'tasks',0,'{"started":"01a2bffc-f3a0-7266-8352-f4d0b7048a55"}',NULL,NULL);
INSERT INTO notes VALUES(53,1,'conversation',0,'{"delegated":{"call_id":"call_12_0","session_id":"01a2bffc-f3a0-7266-8352-f4d0b7048a55"}}',NULL,NULL);
INSERT INTO notes VALUES(54,2,'tasks',1,'{"known":[]}',NULL,NULL);
INSERT INTO notes VALUES(55,2,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(56,2,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Again"}]}}',NULL,NULL);
INSERT INTO notes VALUES(57,2,'conversation',0,'',7,0);
INSERT INTO notes VALUES(58,2,'conversation',0,'',7,137);
INSERT INTO notes VALUES(59,2,'conversation',0,'',7,919);
INSERT INTO notes VALUES(60,2,'conversation',0,'',7,1037);
INSERT INTO notes VALUES(61,2,'conversation',0,'',7,1111);
INSERT INTO notes VALUES(62,1,'tasks',0,'{"delivered":"01a2bffc-f3a0-7266-8352-f4d0b7048a55"}',NULL,NULL);
INSERT INTO notes VALUES(63,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_12_0","name":"task","text":"Done.\n\nlabel: worker#1\n\nsession_id: 01a2bffc-f3a0-7266-8352-f4d0b7048a55","is_error":false}}',NULL,NULL);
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
INSERT INTO notes VALUES(81,1,'tasks',0,'{"started":"01a2bffc-f415-75f9-81c6-02febd1a072d"}',NULL,NULL);
INSERT INTO notes VALUES(82,6,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(83,6,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"look"}]}}',NULL,NULL);
INSERT INTO notes VALUES(84,6,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Seen."}]}}',NULL,NULL);
INSERT INTO notes VALUES(85,6,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(86,1,'tasks',0,'{"delivered":"01a2bffc-f415-75f9-81c6-02febd1a072d"}',NULL,NULL);
INSERT INTO notes VALUES(87,1,'news',0,'"[Earlier, the user gave `explorer` this task directly: look\n\nIts result:\nSeen.\n\nlabel: explorer#2\n\nsession_id: 01a2bffc-f415-75f9-81c6-02febd1a072d]"',NULL,NULL);
INSERT INTO notes VALUES(88,1,'tasks',1,'{"known":[]}',NULL,NULL);
INSERT INTO notes VALUES(89,1,'news',1,'null',NULL,NULL);
INSERT INTO notes VALUES(90,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(91,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"[Earlier, the user gave `explorer` this task directly: look\n\nIts result:\nSeen.\n\nlabel: explorer#2\n\nsession_id: 01a2bffc-f415-75f9-81c6-02febd1a072d]"},{"type":"text","text":"Last"}]}}',NULL,NULL);
INSERT INTO notes VALUES(92,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_20_0","name":"task","arguments":"{\"agent\":\"explorer\",\"prompt\":\"Please dig\",\"description\":\"dig\"}"}]}}',NULL,NULL);
INSERT INTO notes VALUES(93,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(94,1,'tasks',0,'{"started":"01a2bffc-f436-77fe-83e6-e95d6a31f076"}',NULL,NULL);
INSERT INTO notes VALUES(95,1,'conversation',0,'{"delegated":{"call_id":"call_20_0","session_id":"01a2bffc-f436-77fe-83e6-e95d6a31f076"}}',NULL,NULL);
INSERT INTO notes VALUES(96,7,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(97,7,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please dig"}]}}',NULL,NULL);
CREATE TABLE blocks (
    key  INTEGER PRIMARY KEY AUTOINCREMENT,
    data BLOB NOT NULL
) STRICT;
INSERT INTO blocks VALUES(1,X'28b52ffd608701bd0a0046d63f1f604b741f8f8e154990246e5c4b1f2b886e3c3408482fe0fe1f4d22c055be0235003600360098f059e5fcaa07132eab4f6f5d585eae55ad4e3d75fed4d5011ea8ebd5634245270431c7031983b5b2e0c0ef7c57d6ca4559cc8f8bff9d11266c75c68d8b84035d9b745788d15f32827879c698108880037df5e1579e45abb44967b8305a4377ed863b5256e181ce3edf03cdb15f72065e8b13f7e9fcbd2b53d05e3e5d664ec1a4f6ca7b9a194eb179ae0c5bcbaa7b833b34276ed539b3f97e479080c737e8478a4653a0d47e4f5ac35ffde505932e632db6466b01076eb3c794b4a42180c0228756e7f99c25f5187dd56e4e11161910586491e4a00d71273821203042c29cba07bd0e9025a3ce45bc149072056004e30536cf6743286d4c5ac0b316c8d40066f3d6913846f32c8d6c68c3025a32fb52df982a2d2cddc8edd8c623f56ad6a4b25dae229e8b890217a126721b8a1d');
INSERT INTO blocks VALUES(2,X'28b52ffd604601550a0086533b2240893807bdda9815ab4d326cc2be6c23c54aaa80426e3a0250ed2c5385608a5ac79830002e00310013013bb7d4e8ea0db5d931ebd9f745f9897d1f655ee8c16a78cf1d180410b63f15e601b6f5d9b701676fc72345477f0a676feeeaef69c3bc18d59cf30922a556f838d6d676f54713a1b3cb6dce20cae8e9f295fa031d8cac2bcfbe51423f2b25d659303f61741d39d9f0b6766d0dcbba6f208216f545ee43c6832fec4bc37df4cb74b890f448656d48e1d5154661028509a3635e6e898432106bd1580de1204ae2c040140a65812c3d3848e3380d4593f596dadc52bc5a8b6929824e5a49c2ce701fb15b25201014aad20e370f2c079328020207853730afbbc5461eb4d0ea152ed20875694df7779e1b5b801aca9d903def9b4f2006661bc86cebd8f8a021875da401b10f7c2e507901d9b24800a8e0fa680ea15436d00a02d54161509c');
INSERT INTO blocks VALUES(3,X'28b52ffd604a058d1100161c5223306d9c03c584fb6277b9b6e8327efa179d7336896709c63dc101ffaa19142f23982c304300490045000ed49e1bc5cd4a6c40ba596e2036a11bcaeed2f488c9a04be9ac7871168e972166c5ade5e3b4f7d6cb87136b8a61593726b4e275b9ca54d3cb6f2f9a5afe23552f990a4e8864b4d2500938fb3ce24528e0658ae1b1cde735c831881527cb2084b66c135acb83f636e6aab3d3b3b22cce4ed0b1696198657587bc851e27cd4ba600aaaaa172e5267217b95bdf314a943fd9e063c224cbc12181de267d6496ef58b3f27d83d27b1cf3b24e9babf1117587683aee315526c543d744ee5cb3a0441183d67ddd7b541f1f2fc2ca913b2f2f7b050015bb32a87cbc1d620c9c59181018341e081c8abca340d1881a0ec5f2b088144f143d0c24b340161f3d04790ef124d77c5380d28b303ebe0625eefe4888e632ae2da3e5f862bca3014c92482f57a8511d424a992bd116a454680d300242109a341e12e0e3498e824ea08c414840d1041333c1c44c9ac4c56237cbc1b5fd6c7021c2d8c898d58a9f2fe32264966c9d037b60d7afc6e572caca44d910e7e32e70116d1fdca721eb6f8b0c0b0e6ca7f4b5bd0116c4321063e283c5020b2957e05b9400990e8fb798c29ad69ef11e0983075f83fe886cb07f8162018a473598b62513e8b1e787f2236ff7f9456c17f81408a0cd4890b4c13a0b8a46545b2c0082ca8e004d9f2482e0100b5bf1f061723772dcca82a534fd6a2add4c22b28814e857f2a24247a803ccc1fc42f73e7fe6710aaf972a');
INSERT INTO blocks VALUES(4,X'28b52ffd600f03bd0c007696402160879b0385c74e2431a3a56d256c236dc80dbc5430cd852d82f386058a0160419c340036003800cb6a10f6cb66c69c51b488ee2cca580acaa98de02abd1dda57d7e7d18714eadc9bcfd357395e5d1bdc43eada24b3ba4384bf8dfd113e21c8eaf83c161104429d9f3ab019ddc8193d69471bf2897ac2e87c9e407fea62b3f9742675afae2edfd39105b0aeceb0a7b79601aded717079ecea1c3b9b99751bb84f74f54423f769111d562f7a00f7395c1d5240d6b9c0c63ce63cbdc0a416b4669d682d051aeccde6d5018468b9d46d0e5067b736328f4de7222f87f38666346c0bec4038a0dcd2407de1ae2ebe6a9175a32b8af29286be4e102f5114a59ff6838b0638202002420862941db81fd02a992eafbca107ff57d75609052f4490c16507906e76fec8056aa2761a40d8e0b0ae4032013e22e0edd0505da12a08e8be882cad06780ceb053dc4e6151667890cf3cdc760b86b1d033c28600482003b046eccc0f8a9916e16d63e0e4d66d1330191b91bec51a315547e81ab34625d6ae8823e1fdd9604cb9878736e6b517de7837f480d6e0f');
INSERT INTO blocks VALUES(5,X'28b52ffd607801850a0086143f2240699d03b8da1812d3a78d6aff28b2d560c66c6eeac9416a965d0e3c13e38e935e1736003400320013ef74a0947df685729e62df48997771ca509d61b4591622b1dc02210a736810010105812c3d40c803410945937576b773111e5c772a73aec3ef87c1dc73a27ccccb09c05cc5940906839b50185b6c01fd0cb7fd1cc1d95b61fbc715ac0b8d3fae38ca7320d4e7c71b060faf3396756181b490537a3bdee6366fbfb1b78e1be91bf5b88b299aba9c465ae85306ecdc53a5a8cd8f59ab65a810fb9401868ad268e1ba55069a6669167d92853010d32007264120c9d3539b7b923fd6727a92e29b5692b0735c85ec5313eb41f5ea2dcad7d29b011f00b68040ba1b247600ed8517ab2b413bda177e5597bd298d505d868bae9ffba0d486eeb99295bacf0e402d630e3a015b06e62c4d410a839f59406af567167035538291792a9ba19b3a69f5eaac354401');
INSERT INTO blocks VALUES(6,X'28b52ffd603001d50a00b6d64422306ddc546ddec4358aed21bc859694cf296ee8493971fa4cdd873d3d72644621c0133e003a003a00ceedd244df4567e8b8f75e95b27b5027a51cb1ee1ce9b488280f1c344d4153b08b5994c6d36814820663a0308be051d6f33c069659542963c812cd31d32913dc31209fe725430f3e92c2490c93219f0af23bbf82d68b5231766d159201f1d6edc97f9dacb14c8638a8d29fe0d74421df685b135d9ca63901ec78d324156b4ebfe6cece00a472fc58e7bdd99b8fdb8576a874db1eae94fe0ced6887007773c915cd13ea085919d10d46960a0d09c9f8174b018b88b26727456f39d1327cfff8345916e7a3d42d2e0ca3d49ba1f73a455f8e2094b244f13a3d28f5def7e6be0cee87a04a231ce12b850fc21a002e02fc105ad5056e4a235497eaa2ebe73e3135f550b082d972a8840127531f8068036eb4c5727058b3eb42b23ed9043ce3318a86c6031366cd004d9db47a75d61aa2');
INSERT INTO blocks VALUES(7,X'28b52ffd60e903ad0d0066553d20404bdc0638ffb6584512b6b6c5d658a2213037b056aaabb389624da4e3ae39133100360034008b475f604c68a8472f9480a19eaeaca333868962cef5d39369e83b07e9dc8bccd15bb17931e3d393b9bd939e0964ce76278c210173bdd8acfab9a3a250fd185daf308c74d65c5c2bb98f31db9dc3f3203c7f7e34432310a031f9917e288aadb9e48773cdf61201e9fc1a9b371bd65c1895bac5bcda26f31c41103df4586004419eb2355b5dc29c9b70cb3c060deed1b35f920ca96b393aebd50601874735cc6d1e30d2b935ee531a165b7bac164644aa2b7892192aa4afdb4dc54dea137b9cdba4ea8194ec644c73891180daba1e49a801961188a9920995b61e631014c394320f1220230dc8b320a51433cad4c43733cb2cb3d8d40792154009792b9d2a0389bea644302b0582bcf9ad0b48c274039260d7d72309237ae70e985aba9af12afcb372ec1f73b0c06189ad091a56c37938fe1217c7f84c48c0ca3cc830f6489e024b1b38a349a45949817dea09acdfdb248596dc1142f8a402260235663e64aba1de49e81a16e26c34980174aa3403f3ce78ba4a8b612b5aad1ce75bb16a4ad94fcf06a806ec47d50b27832a');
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
INSERT INTO sqlite_sequence VALUES('events',95);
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
