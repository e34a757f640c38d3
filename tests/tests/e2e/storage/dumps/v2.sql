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
) STRICT;
INSERT INTO sessions VALUES(1,'01a2b214-5d62-76ba-be8b-b6217ce51d96',NULL,'01a2b214-5d62-76ba-be8b-b6217ce51d96','01a2b214-5d62-76ba-be8b-b6217ce51d96','lead',NULL,'Hello','/project______________________','[]',1798284008843,1798284009046,9,1798284009029,139,NULL);
INSERT INTO sessions VALUES(2,'01a2b214-5dad-7705-a1a1-eac99446b144','01a2b214-5d62-76ba-be8b-b6217ce51d96','01a2b214-5d62-76ba-be8b-b6217ce51d96','01a2b214-5dad-7705-a1a1-eac99446b144','worker',NULL,'again','/project______________________','[]',1798284008877,1798284008970,2,NULL,57,'"completed"');
INSERT INTO sessions VALUES(3,'01a2b214-5dc2-719d-8ce4-dfea2560a164','01a2b214-5dad-7705-a1a1-eac99446b144','01a2b214-5d62-76ba-be8b-b6217ce51d96','01a2b214-5dc2-719d-8ce4-dfea2560a164','explorer',NULL,'check','/project______________________','[]',1798284008899,1798284008910,1,NULL,11,'"completed"');
INSERT INTO sessions VALUES(4,'01a2b214-5dd9-7130-b36c-6f536ddb0d72','01a2b214-5d62-76ba-be8b-b6217ce51d96','01a2b214-5d62-76ba-be8b-b6217ce51d96','01a2b214-5dd9-7130-b36c-6f536ddb0d72','tester',NULL,'test','/project______________________','[]',1798284008921,1798284008928,1,NULL,7,'{"failed":"mock:tester: the reply broke off (unexpected EOF during chunk size line)"}');
INSERT INTO sessions VALUES(6,'01a2b214-5e33-72fd-abe9-cede318bce50','01a2b214-5d62-76ba-be8b-b6217ce51d96','01a2b214-5d62-76ba-be8b-b6217ce51d96','01a2b214-5e33-72fd-abe9-cede318bce50','explorer',NULL,'look','/project______________________','[]',1798284009011,1798284009016,1,NULL,5,'"completed"');
INSERT INTO sessions VALUES(7,'01a2b214-5e4f-700f-9df8-7e0001e688cc','01a2b214-5d62-76ba-be8b-b6217ce51d96','01a2b214-5d62-76ba-be8b-b6217ce51d96','01a2b214-5e4f-700f-9df8-7e0001e688cc','explorer',NULL,'dig','/project______________________','[]',1798284009040,1798284009040,1,1798284009040,0,NULL);
CREATE TABLE events (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    root    INTEGER NOT NULL,
    session INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    body    TEXT NOT NULL
, block INTEGER, start INTEGER) STRICT;
INSERT INTO events VALUES(1,1,1,1798284008848,'{"prompt":[{"type":"text","text":"Hello"}]}',NULL,NULL);
INSERT INTO events VALUES(2,1,1,1798284008848,'{"titled":"Hello"}',NULL,NULL);
INSERT INTO events VALUES(3,1,1,1798284008855,'{"text":"Hi."}',NULL,NULL);
INSERT INTO events VALUES(4,1,1,1798284008856,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL);
INSERT INTO events VALUES(5,1,1,1798284008856,'{"stream_complete":"completed"}',NULL,NULL);
INSERT INTO events VALUES(6,1,1,1798284008860,'{"prompt":[{"type":"text","text":"/compact"}]}',NULL,NULL);
INSERT INTO events VALUES(7,1,1,1798284008862,'',1,0);
INSERT INTO events VALUES(8,1,1,1798284008864,'',1,128);
INSERT INTO events VALUES(9,1,1,1798284008865,'',1,452);
INSERT INTO events VALUES(10,1,1,1798284008865,'',1,610);
INSERT INTO events VALUES(11,1,1,1798284008869,'{"prompt":[{"type":"text","text":"Fix ''é'' in "},{"type":"resource_link","name":"a.txt","uri":"file:///project/a.txt"},{"type":"resource","resource":{"text":"Notes","uri":"file:///project/b.txt"}},{"type":"image","data":"iVBORw0KGgo=","mimeType":"image/png"}]}',NULL,NULL);
INSERT INTO events VALUES(12,1,1,1798284008876,'',2,0);
INSERT INTO events VALUES(13,1,1,1798284008876,'',2,24);
INSERT INTO events VALUES(14,1,1,1798284008877,'',2,392);
INSERT INTO events VALUES(15,1,2,1798284008877,'{"spawn_session_start":{"child_session_id":"01a2b214-5dad-7705-a1a1-eac99446b144","source_name":"worker","description":"edit","prompt":"Please edit","background":false,"round":0}}',NULL,NULL);
INSERT INTO events VALUES(16,1,2,1798284008884,'',3,199);
INSERT INTO events VALUES(17,1,2,1798284008885,'',3,249);
INSERT INTO events VALUES(18,1,2,1798284008888,'',3,454);
INSERT INTO events VALUES(19,1,2,1798284008888,'',3,675);
INSERT INTO events VALUES(20,1,2,1798284008891,'',3,707);
INSERT INTO events VALUES(21,1,2,1798284008891,'',3,742);
INSERT INTO events VALUES(22,1,2,1798284008893,'',3,814);
INSERT INTO events VALUES(23,1,2,1798284008898,'',3,1420);
INSERT INTO events VALUES(24,1,3,1798284008899,'{"spawn_session_start":{"child_session_id":"01a2b214-5dc2-719d-8ce4-dfea2560a164","source_name":"explorer","description":"check","prompt":"Please check","background":false,"round":0}}',NULL,NULL);
INSERT INTO events VALUES(25,1,3,1798284008905,'',4,240);
INSERT INTO events VALUES(26,1,3,1798284008905,'',4,290);
INSERT INTO events VALUES(27,1,3,1798284008906,'',4,461);
INSERT INTO events VALUES(28,1,3,1798284008907,'',4,533);
INSERT INTO events VALUES(29,1,3,1798284008910,'',4,789);
INSERT INTO events VALUES(30,1,3,1798284008910,'',4,922);
INSERT INTO events VALUES(31,1,3,1798284008910,'',4,972);
INSERT INTO events VALUES(32,1,2,1798284008915,'{"text":"Edited it."}',NULL,NULL);
INSERT INTO events VALUES(33,1,2,1798284008915,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL);
INSERT INTO events VALUES(34,1,2,1798284008915,'{"stream_complete":"completed"}',NULL,NULL);
INSERT INTO events VALUES(35,1,1,1798284008920,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL);
INSERT INTO events VALUES(36,1,4,1798284008921,'{"spawn_session_start":{"child_session_id":"01a2b214-5dd9-7130-b36c-6f536ddb0d72","source_name":"tester","description":"test","prompt":"Please test","background":false,"round":0}}',NULL,NULL);
INSERT INTO events VALUES(37,1,4,1798284008928,'{"text":"Half an ans"}',NULL,NULL);
INSERT INTO events VALUES(38,1,4,1798284008928,'{"stream_complete":{"failed":"mock:tester: the reply broke off (unexpected EOF during chunk size line)"}}',NULL,NULL);
INSERT INTO events VALUES(39,1,1,1798284008933,'{"text":"Done."}',NULL,NULL);
INSERT INTO events VALUES(40,1,1,1798284008934,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL);
INSERT INTO events VALUES(41,1,1,1798284008934,'{"stream_complete":"completed"}',NULL,NULL);
INSERT INTO events VALUES(42,1,1,1798284008939,'{"prompt":[{"type":"text","text":"Once more"}]}',NULL,NULL);
INSERT INTO events VALUES(43,1,1,1798284008946,'{"notice":"mock:lead: HTTP 429 Too Many Requests (slow down); retrying in 0.0s (1 of 1)"}',NULL,NULL);
INSERT INTO events VALUES(44,1,1,1798284008949,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL);
INSERT INTO events VALUES(45,1,2,1798284008951,'{"spawn_session_start":{"child_session_id":"01a2b214-5dad-7705-a1a1-eac99446b144","source_name":"worker","description":"again","prompt":"Again","background":false,"round":1}}',NULL,NULL);
INSERT INTO events VALUES(46,1,2,1798284008957,'',5,165);
INSERT INTO events VALUES(47,1,2,1798284008958,'',5,215);
INSERT INTO events VALUES(48,1,2,1798284008958,'',5,334);
INSERT INTO events VALUES(49,1,2,1798284008958,'',5,472);
INSERT INTO events VALUES(50,1,2,1798284008960,'',5,505);
INSERT INTO events VALUES(51,1,2,1798284008961,'',5,541);
INSERT INTO events VALUES(52,1,2,1798284008963,'',5,614);
INSERT INTO events VALUES(53,1,2,1798284008965,'',5,722);
INSERT INTO events VALUES(54,1,2,1798284008969,'',5,1020);
INSERT INTO events VALUES(55,1,2,1798284008970,'',5,1139);
INSERT INTO events VALUES(56,1,2,1798284008970,'',5,1189);
INSERT INTO events VALUES(57,1,1,1798284008974,'{"text":"Done."}',NULL,NULL);
INSERT INTO events VALUES(58,1,1,1798284008975,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL);
INSERT INTO events VALUES(59,1,1,1798284008975,'{"stream_complete":"completed"}',NULL,NULL);
INSERT INTO events VALUES(60,1,1,1798284008980,'{"prompt":[{"type":"text","text":"Long"}]}',NULL,NULL);
INSERT INTO events VALUES(61,1,1,1798284008986,'{"text":"Too lo"}',NULL,NULL);
INSERT INTO events VALUES(62,1,1,1798284008987,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL);
INSERT INTO events VALUES(63,1,1,1798284008987,'{"stream_complete":"max_tokens"}',NULL,NULL);
INSERT INTO events VALUES(64,1,1,1798284008990,'{"prompt":[{"type":"text","text":"Refused"}]}',NULL,NULL);
INSERT INTO events VALUES(65,1,1,1798284008997,'{"text":"No."}',NULL,NULL);
INSERT INTO events VALUES(66,1,1,1798284008997,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL);
INSERT INTO events VALUES(67,1,1,1798284008997,'{"stream_complete":"refusal"}',NULL,NULL);
INSERT INTO events VALUES(68,1,1,1798284009001,'{"prompt":[{"type":"text","text":"Rejected"}]}',NULL,NULL);
INSERT INTO events VALUES(69,1,1,1798284009007,'{"stream_complete":{"failed":"mock:lead: HTTP 400 Bad Request (a flagged request); the last message is left out of later requests"}}',NULL,NULL);
INSERT INTO events VALUES(70,1,1,1798284009011,'{"prompt":[{"type":"text","text":"/explorer look"}]}',NULL,NULL);
INSERT INTO events VALUES(71,1,6,1798284009011,'{"spawn_session_start":{"child_session_id":"01a2b214-5e33-72fd-abe9-cede318bce50","source_name":"explorer","description":"look","prompt":"look","background":false,"round":0}}',NULL,NULL);
INSERT INTO events VALUES(72,1,6,1798284009015,'{"text":"Seen."}',NULL,NULL);
INSERT INTO events VALUES(73,1,6,1798284009015,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL);
INSERT INTO events VALUES(74,1,6,1798284009016,'{"stream_complete":"completed"}',NULL,NULL);
INSERT INTO events VALUES(75,1,1,1798284009016,'{"text":"Seen."}',NULL,NULL);
INSERT INTO events VALUES(76,1,1,1798284009016,'{"stream_complete":"completed"}',NULL,NULL);
INSERT INTO events VALUES(77,1,1,1798284009016,'{"plan":{"entries":[{"content":"Ship","priority":"high","status":"pending"}]}}',NULL,NULL);
INSERT INTO events VALUES(78,1,1,1798284009016,'{"usage":{"input_tokens":9,"output_tokens":1,"cost":{"amount":0.5,"currency":"USD"},"context":[10,1000]}}',NULL,NULL);
INSERT INTO events VALUES(79,1,1,1798284009016,'{"prompt":[{"type":"text","text":"max_steps"}]}',NULL,NULL);
INSERT INTO events VALUES(80,1,1,1798284009016,'{"stream_complete":"max_steps"}',NULL,NULL);
INSERT INTO events VALUES(81,1,1,1798284009016,'{"prompt":[{"type":"text","text":"timed_out"}]}',NULL,NULL);
INSERT INTO events VALUES(82,1,1,1798284009016,'{"stream_complete":"timed_out"}',NULL,NULL);
INSERT INTO events VALUES(83,1,1,1798284009016,'{"prompt":[{"type":"text","text":"cancelled"}]}',NULL,NULL);
INSERT INTO events VALUES(84,1,1,1798284009016,'{"stream_complete":"cancelled"}',NULL,NULL);
INSERT INTO events VALUES(85,1,1,1798284009016,'{"prompt":[{"type":"text","text":"interrupted"}]}',NULL,NULL);
INSERT INTO events VALUES(86,1,1,1798284009016,'{"stream_complete":"interrupted"}',NULL,NULL);
INSERT INTO events VALUES(87,1,1,1798284009029,'{"prompt":[{"type":"text","text":"Last"}]}',NULL,NULL);
INSERT INTO events VALUES(88,1,1,1798284009039,'{"usage":{"input_tokens":100,"output_tokens":10}}',NULL,NULL);
INSERT INTO events VALUES(89,1,7,1798284009040,'{"spawn_session_start":{"child_session_id":"01a2b214-5e4f-700f-9df8-7e0001e688cc","source_name":"explorer","description":"dig","prompt":"Please dig","background":false,"round":0}}',NULL,NULL);
INSERT INTO events VALUES(90,1,7,1798284009046,'{"text":"Cut sho"}',NULL,NULL);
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
INSERT INTO notes VALUES(7,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(8,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Fix ''é'' in "},{"type":"text","text":"[a.txt](file:///project/a.txt) (path: /project/a.txt)"},{"type":"text","text":"<context uri=\"file:///project/b.txt\">\nNotes\n</context>"},{"type":"image","mime_type":"image/png","base64":"iVBORw0KGgo="}]}}',NULL,NULL);
INSERT INTO notes VALUES(9,1,'conversation',0,'',2,47);
INSERT INTO notes VALUES(10,1,'conversation',0,'',2,364);
INSERT INTO notes VALUES(11,1,'conversation',0,'',2,442);
INSERT INTO notes VALUES(12,2,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(13,2,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please edit"}]}}',NULL,NULL);
INSERT INTO notes VALUES(14,2,'conversation',0,'',3,0);
INSERT INTO notes VALUES(15,2,'conversation',0,'',3,171);
INSERT INTO notes VALUES(16,2,'conversation',0,'',3,1065);
INSERT INTO notes VALUES(17,2,'conversation',0,'',3,1205);
INSERT INTO notes VALUES(18,2,'conversation',0,'',3,1392);
INSERT INTO notes VALUES(19,2,'conversation',0,'',3,1470);
INSERT INTO notes VALUES(20,3,'conversation',0,'',4,0);
INSERT INTO notes VALUES(21,3,'conversation',0,'',4,7);
INSERT INTO notes VALUES(22,3,'conversation',0,'',4,83);
INSERT INTO notes VALUES(23,3,'conversation',0,'',4,212);
INSERT INTO notes VALUES(24,3,'conversation',0,'',4,686);
INSERT INTO notes VALUES(25,3,'conversation',0,'',4,813);
INSERT INTO notes VALUES(26,3,'conversation',0,'',4,894);
INSERT INTO notes VALUES(27,2,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_4_0","name":"task","text":"Looks right.\n\nsession_id: 01a2b214-5dc2-719d-8ce4-dfea2560a164","is_error":false}}',NULL,NULL);
INSERT INTO notes VALUES(28,2,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Edited it."}]}}',NULL,NULL);
INSERT INTO notes VALUES(29,2,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(30,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_2_2","name":"task","text":"Edited it.\n\nsession_id: 01a2b214-5dad-7705-a1a1-eac99446b144","is_error":false}}',NULL,NULL);
INSERT INTO notes VALUES(31,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_8_0","name":"task","arguments":"{\"agent\":\"tester\",\"prompt\":\"Please test\",\"description\":\"test\"}"}]}}',NULL,NULL);
INSERT INTO notes VALUES(32,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(33,1,'conversation',0,'{"delegated":{"call_id":"call_8_0","session_id":"01a2b214-5dd9-7130-b36c-6f536ddb0d72"}}',NULL,NULL);
INSERT INTO notes VALUES(34,4,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(35,4,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please test"}]}}',NULL,NULL);
INSERT INTO notes VALUES(36,4,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Half an ans"}]}}',NULL,NULL);
INSERT INTO notes VALUES(37,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_8_0","name":"task","text":"The task did not finish. Failed: mock:tester: the reply broke off (unexpected EOF during chunk size line)\n\nIts partial text:\nHalf an ans\n\nsession_id: 01a2b214-5dd9-7130-b36c-6f536ddb0d72","is_error":true}}',NULL,NULL);
INSERT INTO notes VALUES(38,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}]}}',NULL,NULL);
INSERT INTO notes VALUES(39,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(40,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(41,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Once more"}]}}',NULL,NULL);
INSERT INTO notes VALUES(42,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_12_0","name":"task","arguments":"{\"agent\":\"worker\",\"prompt\":\"Again\",\"description\":\"again\",\"session_id\":\"01a2b214-5dad-7705-a1a1-eac99446b144\"}"}]}}',NULL,NULL);
INSERT INTO notes VALUES(43,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(44,1,'conversation',0,'{"delegated":{"call_id":"call_12_0","session_id":"01a2b214-5dad-7705-a1a1-eac99446b144"}}',NULL,NULL);
INSERT INTO notes VALUES(45,2,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(46,2,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Again"}]}}',NULL,NULL);
INSERT INTO notes VALUES(47,2,'conversation',0,'',5,0);
INSERT INTO notes VALUES(48,2,'conversation',0,'',5,137);
INSERT INTO notes VALUES(49,2,'conversation',0,'',5,919);
INSERT INTO notes VALUES(50,2,'conversation',0,'',5,1037);
INSERT INTO notes VALUES(51,2,'conversation',0,'',5,1111);
INSERT INTO notes VALUES(52,1,'conversation',0,'{"message":{"role":"tool_result","call_id":"call_12_0","name":"task","text":"Done.\n\nsession_id: 01a2b214-5dad-7705-a1a1-eac99446b144","is_error":false}}',NULL,NULL);
INSERT INTO notes VALUES(53,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Done."}]}}',NULL,NULL);
INSERT INTO notes VALUES(54,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(55,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(56,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Long"}]}}',NULL,NULL);
INSERT INTO notes VALUES(57,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Too lo"}]}}',NULL,NULL);
INSERT INTO notes VALUES(58,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(59,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(60,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Refused"}]}}',NULL,NULL);
INSERT INTO notes VALUES(61,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"No."}]}}',NULL,NULL);
INSERT INTO notes VALUES(62,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(63,1,'conversation',0,'"refused"',NULL,NULL);
INSERT INTO notes VALUES(64,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(65,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Rejected"}]}}',NULL,NULL);
INSERT INTO notes VALUES(66,1,'conversation',0,'"rejected"',NULL,NULL);
INSERT INTO notes VALUES(67,6,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(68,6,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"look"}]}}',NULL,NULL);
INSERT INTO notes VALUES(69,6,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"text","text":"Seen."}]}}',NULL,NULL);
INSERT INTO notes VALUES(70,6,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(71,1,'news',0,'"[Earlier, the user gave `explorer` this task directly: look\n\nIts result:\nSeen.\n\nsession_id: 01a2b214-5e33-72fd-abe9-cede318bce50]"',NULL,NULL);
INSERT INTO notes VALUES(72,1,'news',1,'null',NULL,NULL);
INSERT INTO notes VALUES(73,1,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(74,1,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"[Earlier, the user gave `explorer` this task directly: look\n\nIts result:\nSeen.\n\nsession_id: 01a2b214-5e33-72fd-abe9-cede318bce50]"},{"type":"text","text":"Last"}]}}',NULL,NULL);
INSERT INTO notes VALUES(75,1,'conversation',0,'{"message":{"role":"assistant","parts":[{"type":"tool_call","id":"call_20_0","name":"task","arguments":"{\"agent\":\"explorer\",\"prompt\":\"Please dig\",\"description\":\"dig\"}"}]}}',NULL,NULL);
INSERT INTO notes VALUES(76,1,'conversation',0,'{"measured":{"tokens":110}}',NULL,NULL);
INSERT INTO notes VALUES(77,1,'conversation',0,'{"delegated":{"call_id":"call_20_0","session_id":"01a2b214-5e4f-700f-9df8-7e0001e688cc"}}',NULL,NULL);
INSERT INTO notes VALUES(78,7,'conversation',0,'"turn"',NULL,NULL);
INSERT INTO notes VALUES(79,7,'conversation',0,'{"message":{"role":"user","parts":[{"type":"text","text":"Please dig"}]}}',NULL,NULL);
CREATE TABLE blocks (
    key  INTEGER PRIMARY KEY AUTOINCREMENT,
    data BLOB NOT NULL
) STRICT;
INSERT INTO blocks VALUES(1,X'28b52ffd608201a50a00c6953e1f60697400db881591a1244bb8461f2b88deebb84df100b80242ba4d0a3a099e340035003400f8ec727ed7830a97d7a7b71e2c2fd7ba58a79e3a7fea8b000f54f6eb51a1d40941cdf14046c1580e1cf89def0a63b9288cf9b111112a6cf5c68d8dc581ae4dba2bc4e82f1941bc7c63548703e2405f7df8956fd12e6dd21b360ad384eeda0d77a4ecc203bd7dbea30a8ec08c31e33e9dbf776d06dacba7cbcc494c6ab3bca719e1a4cd73651a5b76dd2bced0ccb85de7cce6fb9dc0028f4fd08fa4ffce85498152fb3d9926fcd55f5e5029431cb8dd1e5532251302241631b43acfe72ca9c7e8ab76735ab04840629145128336c4cde0e6d84f0522203042c29cc207bd0e902513e2a25b0a34ad025804eb0531c907c3a56c385a80f22c7ca1e1b8058edc54c7e718f8595db2d91a1616c82c4b7d6baab4b02c23b7631b8fc4d55c93ba76b988782e260a5c849ac86d2876');
INSERT INTO blocks VALUES(2,X'28b52ffd601301f5090046533a224069ac03b89a3224285be2286e97462550503fd4c8fd001d037c4fb2720d039cae092f002e002f0005ebdc529fa737d466c7ac5fdf17e5a3f56dcabc0e83d5f09e6b180610b61f15e601b6b5ed5b81aff7a24171d18f0267eee9ef69c3bc18d39cf3ea90502b6c8eb5953d9dd144e7eb72993b88f279bafc94dea0839175e5d7f749e84701acd3607ec2e8fa71b2e165edd81a96751fc1e32ce98b5c868c8d2feb4bc36dfa253a5c076a5259db51f8f4844998af8539af284a11a0288944a37b28557a1c1004e260ca0e87a21245a20a81d1312fb386e21382300d3dd0418852eb0c97119bad840222201014c8281fdb605f10aa1d486b303b7715211ca511a44b2bbaef79aed902d450f684ec79b7f91431306d20b7ad67e363861cbb0806c438f059a0e202f2b2480088e0fa680ea1d437d04a02b54161a09c');
INSERT INTO blocks VALUES(3,X'28b52ffd601705551100361c5223306d9c03c584fb6277b9b6e872c4f02debfb3b28c741c76e31162e8f92e73a18e21806430049004500ce6acf8de266293620dd2837129bd08d6477287ac464eb503a2b5e9c01c7ca8b59716bf938edbdb5f261c55a7250d68d09ad785dae32d5b4f2db8b9694ff48d54396025e8864b4f2300938fb7ce245286065c9e1b1cde7b5e518c48a93654ba12ddb85d632a1bd8db9ea6cf4ac2c8bb311742c5a184659dd216fd763a479c812c0343d4c9edc44ee2277ea1bd191287fb2c1c78449140444b2de227d6494ef58b3f27d83d07b1cb3b2469babf1117587683aee315506c543d744ee5cd3a0381c6cadfbbaf7a83e3e5e849323775656b60a00d3e44601934b010123ef588bc69f83c542600c168c67112c1a0c238291cc726d489b8fb72fc8e2a35f90e7124f72cd370608bd08e3e36b90e2ee8f84686ee3dad2a11c5f8c7734804912e80554a8511d424a1954d216a434cc01300242101a3c1e1220942987814ec08c414840d1041333c1c44c9ac4c5629d13f434fa650a172efa849011d2f21ceb81e5bd7696e853a6106569b88d53818b55fb88298d557f8532ec33b015a58fed6db020cb408a89372c2458c85f81af5c02c41a2e6be90d6ba83dc17304065fbc4dbce3db709105c582311eb860eaa541101e4f2845f9bc7ff3716cbfe5f49ea12724cdb4a1382d4ad4a865168ce0dde56fd301840d1cc9e2e5b8c3f0babb1f171862f59b82fa92c7a04503911ffda05e49fe0db5c747304868b40f8a7948c2f9a50a');
INSERT INTO blocks VALUES(4,X'28b52ffd60ec02150c00c6553e2160879b030d8bbe2531a3edbe2eda913be4065e2a98e6c22269df1f8d180016c409320034003500efb5cb66c69c312ee21b4b19aba09cda069ed0fba1fd74750efa8f229d7bd339fa2ac3a76b7bfb275d9964d6e60fe16e613faaa1e3184410887476da78bde842cef8a41f6dc827e909a3d379f2dc690399cda32fa9fb746dd21d1d5100eae90b3b7a6bb9540b4f67d8d9ccaccbbc75e2d3138edca3453ca85e6af0d6393cfd513cd6b95e5b1c6b1cbdb0a412b4669d682d03daebcd66d5f01d214884a89ad46dbea1190cdb0237de13506e5990be6f57153fa9d67235c8baf18aa2b8c4a1ae13844b144569a7edde3afaa2adcd69de722c33202002420862561d9538403184652b82801722c8e0b20348373b7fe40235513b0d206c7058574032d16f5f1a7a21540501dd29220bab8119c37ac11ee2228ba59d6f3e96e12e770cf04181231004d81db8e903e3a7c6bb59ac7d0c9acca26702226b379851232fa8ea025769c4bad4e9823c1fc59684cb9878736e6b517de7837f480d6e0f');
INSERT INTO blocks VALUES(5,X'28b52ffd60c5030d0d0006d439205069db0646d3acc5ded3521402aafccfeaaa4461691ad4c37ee10ac998c10a7b2e00320031008c070df5e8861238d4d3977574c65051ccb97e7a32097da7209d7b91397a2b362f667c7a32b777d21381ccd9ee04fddc9161a87e8cae671c473a6b2a5c2fb98f31db9dc2f3183c7f8ef4a20d08d0a81c494716c5d69c72c4b9667b88c5a32702ea16f36a9bccf32449145124c149923c656bb63a853917e196790e0deed1b39f928bd4a5383aebd507c67080b95e6c5601854735cc6d36a43a8227992142fabadd54dca43eb1c7b94daa2268c94ec634a71c01a8adebe9fc1a9b371bd65430aa46a8019a11882193094c5b8f311014c398340f1220130dc8c320a51433cad4c43733cb2cb3d8b007a5d2447475e59ec9dc1084cb255e9825fa1880047bbbd248b8a5177660d206d5ac0bc2382bcfbe01c7053e63744ad8b01acec3f197a8388462d20256e631e6b1c771da0f6de0248d4cea4a12eca38ec4e6dd7e29b5e4f20afe470ea808e898f9c8aecd1e09eb346dc47934990176526a6620bb81e82605e65a4d953bee5344bae96c5f4c6c7035983f9c93700ca802');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('sessions',7);
INSERT INTO sqlite_sequence VALUES('events',90);
INSERT INTO sqlite_sequence VALUES('blocks',5);
CREATE INDEX sessions_by_root ON sessions (root_id);
CREATE INDEX sessions_by_parent ON sessions (parent_id, handle) WHERE parent_id IS NOT NULL;
CREATE INDEX listed ON sessions (updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX listed_by_cwd ON sessions (cwd, updated_at) WHERE parent_id IS NULL AND runs > 0;
CREATE INDEX events_by_root ON events (root);
CREATE INDEX events_by_session ON events (session);
CREATE INDEX notes_by_topic ON notes (session, topic);
CREATE INDEX events_by_block ON events (block) WHERE block IS NOT NULL;
CREATE INDEX notes_by_block ON notes (block) WHERE block IS NOT NULL;
COMMIT;
