//! The keys and ids that an editor receives.

use serde_json::{Value, json};
use tests::{Mode, task, text, write};

use super::{assert_keeps, frozen_json};
use crate::support::{calls_then_done, setup, setup_in};

#[test]
fn each_reply_keeps_its_keys_and_ids() {
    let test = setup().open();
    let (session, cwd) = (&test.session, test.dirs.workspace());
    let set = |id: &str, value: &str| {
        let params = json!({"configId": id, "value": value});
        session
            .request("session/set_config_option", params)
            .result()
    };
    test.model.reply("lead", [text("Hi.")]);
    let received = test.editor.received();
    let replies = json!({
        "initialize": received[0]["result"],
        "session/new": received[1]["result"],
        "session/prompt": session.prompt("Hello").result(),
        "commands": session.transcript().updates_of("available_commands_update").first(),
        "session/list": test.editor.request("session/list", json!({})).result(),
        "session/set_mode": session.set_mode("accept-edits").result(),
        "option mode": set("mode", "read-only"),
        "option agent": set("agent", "worker"),
        "option model": set("model", "mock:tester"),
        "session/fork": session.open_by("session/fork", &cwd).result(),
        // A reopened session keeps its mode.
        "back to the first mode": session.set_mode("ask").result(),
        "session/close": session.close().result(),
        "session/load": session.load(&cwd).result(),
        "session/resume": session.open_by("session/resume", &cwd).result(),
        "session/delete": session.request("session/delete", json!({})).result(),
    });
    assert_keeps("replies", &replies, &frozen_json("replies.json"));
}

in_every_mode!(a_delegation_keeps_its_messages);

fn a_delegation_keeps_its_messages(mode: Mode) {
    let test = setup_in(mode).open();
    calls_then_done(&test.model, "lead", [task("worker", "do the job")]);
    calls_then_done(&test.model, "worker", [write("a.txt", "new")]);

    let turn = test.session.prompt("Go");
    test.editor.permission().allow();
    turn.finish();

    let received = test.editor.received().into_iter();
    let params: Value = received.map(|mut it| it["params"].take()).collect();
    let released = frozen_json("delegation.json");
    for part in ["every mode", mode.name()] {
        assert_keeps(part, &params, &released[part]);
    }
}
