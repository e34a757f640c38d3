//! Every released format opens whole. A released dump is never made again.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use rusqlite::Connection;
use serde_json::{Value, json};
use tests::{
    AgentProcess, Api, Capability, Editor, Finish, Fixture, Gate, MockAgent, Mode, Process, Setup,
    TestDirs, bash, call, disconnect, edit, finish, http_error, read, task, text, thought,
};

use super::{follow_up, listed_ids, loaded_view, script_a_follow_up};
use crate::external_support::{mock_agent, with_other};
use crate::released::assert_keeps;
use crate::support::{assert_contains, calls_then_done, setup, split_result};

const DUMPS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/storage/dumps");

/// The two sessions of `v1-external.sql`, and the external child of the first.
const DELEGATING: &str = "01a2ae39-d8d2-72b2-a4d1-0d03097e9555";
const EXTERNALLY_LED: &str = "01a2ae39-dc5c-7081-833a-e6d2122160fc";
const EXTERNAL_CHILD: &str = "01a2ae39-d8f2-7387-97ef-8abd0796cc13";

/// Makes the test folder's database from a dump.
pub(crate) fn restore_into(dirs: &TestDirs, dump: &str) {
    let dump = fs::read_to_string(format!("{DUMPS}/{dump}.sql")).unwrap();
    fs::create_dir(dirs.data_dir()).unwrap();
    let database = Connection::open(dirs.database()).unwrap();
    database.pragma_update(None, "synchronous", "OFF").unwrap();
    database.execute_batch(&dump).unwrap();
}

/// A server on the dump. The fixture's session is the one that was used last, and is not loaded.
fn restore(dump: &str, setup: Setup) -> Fixture {
    let (model, dirs) = setup.prepare();
    restore_into(&dirs, dump);
    let editor = Editor::start(&mut dirs.command(), &[]);
    let session = editor.session(listed_ids(&editor)[0].as_str().unwrap());
    Fixture {
        session,
        editor,
        model,
        dirs,
    }
}

/// Beside each dump is what its release printed of it, by command line.
#[test]
fn every_dump_is_listed_shown_and_exported_as_its_release_did() {
    let files = fs::read_dir(DUMPS).unwrap().map(|it| it.unwrap().path());
    for dump in files.filter(|path| path.extension().is_some_and(|it| it == "sql")) {
        let (dirs, name) = (TestDirs::default(), dump.file_stem().unwrap());
        restore_into(&dirs, name.to_str().unwrap());
        let printed = fs::read_to_string(dump.with_extension("json"));
        let printed: Value = serde_json::from_str(&printed.expect("a dump has its JSON")).unwrap();
        for (line, released) in printed.as_object().unwrap() {
            let exit = Process::spawn(dirs.command().args(line.split(' '))).exit();
            assert_eq!(exit.code, Some(0), "{line}: {exit:?}");
            assert_keeps(line, &serde_json::from_str(&exit.stdout).unwrap(), released);
        }
    }
}

#[test]
fn version_1_replays_whole_in_every_mode() {
    let test = restore("v1", Setup::new(Api::Anthropic));
    assert_eq!(listed_ids(&test.editor).len(), 1);
    for mode in Mode::ALL {
        let editor = test.another_editor(mode);
        let mut shown = loaded_view(&test, &editor, mode, &test.session.id);
        assert_contains(&shown.to_string(), "Looks right.");
        if mode == Mode::Native {
            let root = editor.session(&test.session.id).transcript();
            for kind in [
                "user_message_chunk",
                "session_info_update",
                "plan",
                "usage_update",
            ] {
                shown[kind] = root.updates_of(kind).into_iter().cloned().collect();
            }
            insta::assert_snapshot!("version_1_replay", format!("{shown:#}"));
        }
    }
}

#[test]
fn version_1_goes_on_with_the_lead_and_with_a_child() {
    let test = restore("v1", Setup::new(Api::Anthropic));
    let (_editor, session) = test.reopen(Mode::Native);
    script_a_follow_up(&test, &session.child("edit").id, "Still here.");

    session.prompt("Carry on").finish();

    let requests = [
        test.model.requests("lead").remove(0),
        test.model.last_request("worker"),
    ];
    let parts = requests.map(|it| {
        it.parts
            .iter()
            .map(|part| format!("{part:?}\n"))
            .collect::<String>()
    });
    insta::assert_snapshot!("version_1_conversations", parts.join("\n"));
}

/// Plays an external agent that is asked to resume the stored session, and has then cost 0.75.
fn resume_and_answer(agent: &MockAgent) -> AgentProcess {
    let mut agent = agent.process();
    agent.initialize(json!({"sessionCapabilities": {"resume": {}}}));
    assert_eq!(
        agent.expect("session/resume")["sessionId"],
        AgentProcess::SESSION
    );
    agent.reply(json!({}));
    agent.expect("session/prompt");
    let cost = json!({"amount": 0.75, "currency": "USD"});
    agent.update(json!({"sessionUpdate": "usage_update", "used": 20, "size": 1000, "cost": cost}));
    agent.finish("Resumed.");
    agent
}

/// The stored 0.25 is part of the agent's 0.75, and so must not be counted twice.
#[track_caller]
fn assert_cost_is_counted_once(test: &Fixture, id: &str) {
    let show = Process::spawn(test.dirs.command().args(["sessions", "show", id, "--json"]));
    let shown: Value = serde_json::from_str(&show.exit().stdout).unwrap();
    assert_eq!(shown["usage"]["cost"]["amount"], 0.75);
}

#[test]
fn version_1_goes_on_with_its_model_its_news_and_an_external_child() {
    let agent = mock_agent();
    let test = restore("v1-external", with_other(setup(), &agent, Value::Null));
    let session = test.load(&test.editor, DELEGATING);
    session.set_mode("allow-all").result();
    let again = json!({"agent": "other", "prompt": "Again", "session_id": EXTERNAL_CHILD});
    // The user had picked this model for the lead.
    calls_then_done(&test.model, "worker", [call("task", again)]);

    let turn = session.prompt("Carry on");
    let _child = resume_and_answer(&agent);
    turn.finish();

    let request = test.model.last_request("worker");
    let results: [_; 4] = request.results();
    for (result, start) in results
        .iter()
        .zip(["From outside.", "The task", "Dug.", "Resumed."])
    {
        assert!(result.starts_with(start), "{results:?}");
    }
    let (signature, news) = ("seal-2", "gave `explorer` this task directly: look");
    for part in ["Ask both", signature, "Both answered.", news, "Carry on"] {
        assert_contains(&request.raw_body, part);
    }
    assert_cost_is_counted_once(&test, EXTERNAL_CHILD);
}

#[test]
fn version_1_goes_on_with_an_external_lead() {
    let agent = mock_agent();
    let test = restore("v1-external", with_other(setup(), &agent, Value::Null));

    let (session, _lead) = std::thread::scope(|threads| {
        let lead = threads.spawn(move || resume_and_answer(&agent));
        let session = test.load(&test.editor, EXTERNALLY_LED);
        session.prompt("Carry on").finish();
        (session, lead.join().unwrap())
    });

    assert_eq!(session.transcript().text, "From outside.Resumed.");
    assert_cost_is_counted_once(&test, EXTERNALLY_LED);
}

#[test]
fn version_2_replays_and_goes_on() {
    let test = restore("v2", Setup::new(Api::Anthropic));
    let (_editor, session) = test.reopen(Mode::Native);
    let worker = session.child("edit");
    assert!(session.transcript().shows("Bit by bit."));
    assert!(worker.child("check").transcript().shows("Looks right."));
    script_a_follow_up(&test, &worker.id, "Still here.");

    session.prompt("Carry on").finish();

    assert_contains(
        &test.model.requests("lead")[0].raw_body,
        "We greeted each other.",
    );
    assert_contains(&test.model.last_request("worker").raw_body, "Edited it.");
}

#[test]
fn a_kind_of_record_from_a_later_release_is_kept_and_shown_as_a_notice() {
    let test = setup().open();
    super::chat(&test, &test.session, "One", "First.");
    let later = r#"
        INSERT INTO events (root, session, at, body) VALUES
            (1, 1, 0, '{"prompt":[]}'), (1, 1, 0, '{"landed":{"id":1}}'), (1, 1, 0, '{"stream_complete":"paused"}');
        UPDATE sessions SET outcome = '"paused"';
        INSERT INTO notes (session, topic, restarts, body) VALUES (1, 'conversation', 0, '{"steered":1}');"#;
    Connection::open(test.dirs.database())
        .unwrap()
        .execute_batch(later)
        .unwrap();

    let (_editor, session) = test.reopen(Mode::ToolBox);
    super::chat(&test, &session, "Two", "Second.");

    for notice in [
        "`landed`",
        "only a newer acp-server knows",
        "a part of this conversation",
    ] {
        assert_contains(
            &Value::from(session.transcript().updates).to_string(),
            notice,
        );
    }
    assert_contains(&test.model.last_request("lead").raw_body, "First.");
    assert_contains(&crate::support::stored_text(&test.dirs), "steered");
}

#[test]
#[ignore = "makes a dump of the current format, and needs the sqlite3 program"]
fn record_a_dump() {
    let setup = Setup::new(Api::Anthropic)
        .mode(Mode::Native)
        .offering(Capability::Terminal);
    let test = setup.limit("max_depth", 2).limit("max_retries", 1).open();
    record_a_summary(&test);
    record_delegations(&test);
    record_mishaps(&test);
    record_slow_text(&test);
    let database = Connection::open(test.dirs.database()).unwrap();
    add_what_no_model_does(&database);
    record_a_kill(&test);

    // The name keeps the path's length, since records are found by their offsets in blocks.
    let path = test.dirs.workspace().display().to_string();
    let name = format!("{:_<1$}", "/project", path.len());
    replace_in_blocks(&database, &path, &name);
    let dump = Command::new("sqlite3")
        .arg(test.dirs.database())
        .arg(".dump")
        .output();
    let dump = String::from_utf8(dump.unwrap().stdout).unwrap();
    let number = |name| {
        database
            .pragma_query_value(None, name, |row| row.get::<_, i64>(0))
            .unwrap()
    };
    let (application, version) = (number("application_id"), number("user_version"));
    let dump = dump.replace(&path, &name);
    let dump =
        format!("PRAGMA application_id = {application};\nPRAGMA user_version = {version};\n{dump}");
    let file = File::create_new(format!("{DUMPS}/v{version}.sql"));
    file.expect("this version has no dump yet")
        .write_all(dump.as_bytes())
        .unwrap();
    record_what_is_printed(&format!("v{version}"), &test.session.id);
}

fn replace_in_blocks(database: &Connection, from: &str, to: &str) {
    let mut select = database.prepare("SELECT key, data FROM blocks").unwrap();
    let blocks = select.query_map([], |row| <(i64, Vec<u8>)>::try_from(row));
    for (key, data) in blocks.unwrap().flatten().collect::<Vec<_>>() {
        let text = String::from_utf8(zstd::decode_all(&*data).unwrap()).unwrap();
        let data = zstd::encode_all(text.replace(from, to).as_bytes(), 3).unwrap();
        let update = "UPDATE blocks SET data = ? WHERE key = ?";
        database.execute(update, (data, key)).unwrap();
    }
}

fn record_what_is_printed(dump: &str, id: &str) {
    let dirs = TestDirs::default();
    restore_into(&dirs, dump);
    let commands = ["list", &format!("show {id}"), &format!("export {id}")];
    let printed = commands.map(|command| {
        let line = format!("sessions {command} --json");
        let exit = Process::spawn(dirs.command().args(line.split(' '))).exit();
        (line, serde_json::from_str::<Value>(&exit.stdout).unwrap())
    });
    let json = format!("{:#}\n", Value::from_iter(printed));
    fs::write(format!("{DUMPS}/{dump}.json"), json).unwrap();
}

/// First, since a summary hides the notes before it from the model.
fn record_a_summary(test: &Fixture) {
    for (prompt, answer) in [("Hello", "Hi."), ("/compact", "We greeted each other.")] {
        test.model.reply("lead", [text(answer)]);
        test.session.prompt(prompt).finish();
    }
}

/// Every kind of prompt, an edit, a nested child, a failure, and a follow-up that runs a command.
fn record_delegations(test: &Fixture) {
    let (model, session) = (&test.model, &test.session);
    test.dirs.write("a.txt", "old\n");
    model.reply(
        "lead",
        [
            thought("Delegate.", "seal-1"),
            text("I will ask."),
            task("worker", "edit"),
        ],
    );
    model
        .reply("worker", [edit("a.txt", "old", "new")])
        .reply("worker", [task("explorer", "check")]);
    model
        .reply("explorer", [read("a.txt")])
        .reply("explorer", [text("Looks right.")]);
    model.reply("worker", [text("Edited it.")]);
    calls_then_done(model, "lead", [task("tester", "test")]);
    model.reply("tester", [text("Half an ans"), disconnect()]);
    let turn = session.prompt_with(&[
        json!({"type": "text", "text": "Fix 'é' in "}),
        json!({"type": "resource_link", "name": "a.txt", "uri": "file:///project/a.txt"}),
        json!({"type": "resource", "resource": {"uri": "file:///project/b.txt", "text": "Notes"}}),
        json!({"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}),
    ]);
    test.editor.permission().allow();
    turn.finish();

    let [edited, _] = model.last_request("lead").results();
    model.reply(
        "lead",
        [http_error(429, &[("retry-after", "0")], "slow down")],
    );
    calls_then_done(model, "lead", [follow_up(split_result(&edited).1)]);
    calls_then_done(model, "worker", [bash("cat a.txt")]);
    test.editor.set_terminal_outcome("new\n", 0);
    let turn = session.prompt("Once more");
    test.editor.permission().allow();
    turn.finish();
}

fn record_mishaps(test: &Fixture) {
    let replies = [
        vec![text("Too lo"), finish(Finish::MaxTokens)],
        vec![text("No."), finish(Finish::Refusal)],
        vec![http_error(400, &[], "a flagged request")],
    ];
    for (reply, prompt) in replies.into_iter().zip(["Long", "Refused", "Rejected"]) {
        test.model.reply("lead", reply);
        test.session.prompt(prompt).response();
    }
    test.model.reply("explorer", [text("Seen.")]);
    test.session.prompt("/explorer look").finish();
}

/// Each piece is stored by itself, and later merged.
fn record_slow_text(test: &Fixture) {
    let pieces = ["Bit ", "by ", "bit."].map(|piece| (piece, Gate::closed()));
    let steps = pieces
        .iter()
        .flat_map(|(piece, gate)| [text(piece), gate.wait_here()]);
    test.model.reply("lead", steps.collect::<Vec<_>>());
    let turn = test.session.prompt("Slowly");
    let mut said = String::new();
    for (piece, gate) in pieces {
        said.push_str(piece);
        test.wait_until_stored(&said);
        gate.open();
    }
    turn.finish();
}

fn add_what_no_model_does(database: &Connection) {
    let mut events = vec![
        json!({"plan": {"entries": [{"content": "Ship", "priority": "high", "status": "pending"}]}}),
        json!({"usage": {"input_tokens": 9, "output_tokens": 1, "cost": {"amount": 0.5, "currency": "USD"}, "context": [10, 1000]}}),
    ];
    for outcome in ["max_steps", "timed_out", "cancelled", "interrupted"] {
        events.push(json!({"prompt": [{"type": "text", "text": outcome}]}));
        events.push(json!({"stream_complete": outcome}));
    }
    let insert = "INSERT INTO events (root, session, at, body)
                  SELECT key, key, updated_at, ? FROM sessions WHERE parent_id IS NULL";
    for event in events.iter().map(Value::to_string) {
        database.execute(insert, [event]).unwrap();
    }
}

/// Leaves a root and a child marked as running.
fn record_a_kill(test: &Fixture) {
    test.model.reply("lead", [task("explorer", "dig")]);
    test.model
        .reply("explorer", [text("Cut sho"), Gate::closed().wait_here()]);
    let _turn = test.session.prompt("Last");
    test.wait_until_stored("Cut sho");
    test.editor.kill();
}
