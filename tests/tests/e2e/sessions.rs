//! Opening and closing sessions, and running several at once.

use std::collections::HashSet;

use serde_json::{Value, json};
use tests::{Api, Gate, Mode, Part, Setup, text, write};

use crate::support::{
    assert_contains, assert_lacks, calls_then_done, lead_delegates, leaky_mcp_server, setup,
};

in_every_api!(a_session_remembers_its_turns);

fn a_session_remembers_its_turns(api: Api) {
    let test = Setup::new(api).open();
    test.model
        .reply("lead", [text("Blue.")])
        .reply("lead", [text("Red.")]);

    test.session.prompt("Name a colour").finish();
    test.session.prompt("Another").finish();

    assert_eq!(
        test.model.last_request("lead").parts,
        [
            Part::User("Name a colour".into()),
            Part::Assistant("Blue.".into()),
            Part::User("Another".into()),
        ]
    );
}

/// SESSION-001, SESSION-002, AUTH-005. The harness refuses an update that
/// names a session before the reply that gives its id.
#[test]
fn sessions_opened_together_get_distinct_ids_before_any_update() {
    let test = setup().open();
    let params = json!({"cwd": test.dirs.workspace(), "mcpServers": []});

    let replies: Vec<_> = (0..32)
        .map(|_| test.editor.request("session/new", params.clone()))
        .collect();

    let ids: HashSet<_> = replies
        .iter()
        .map(|it| it.result()["sessionId"].to_string())
        .collect();
    assert_eq!(ids.len(), 32);
}

/// SESSION-003, SESSION-006.
#[test]
fn a_stdio_mcp_server_is_accepted_and_its_environment_stays_secret() {
    let test = setup().open();
    test.model.reply("lead", [text("Hello")]);
    let params = json!({"cwd": test.dirs.workspace(), "mcpServers": [leaky_mcp_server()]});

    let opened = test.editor.request("session/new", params).result();
    test.editor
        .session(opened["sessionId"].as_str().unwrap())
        .prompt("Hi")
        .finish();

    assert_lacks(&test.editor.quit().stderr, "hunter2");
    let received = Value::from(test.editor.received()).to_string();
    assert_lacks(&received, "hunter2");
    assert_contains(&received, "bad [TOKEN]");
}

/// MODES-001, MODES-002.
#[test]
fn a_session_starts_in_ask_and_can_enter_each_mode_it_lists() {
    let test = setup().open();
    let params = json!({"cwd": test.dirs.workspace(), "mcpServers": []});
    let modes = &test.editor.request("session/new", params).result()["modes"];

    assert_eq!(modes["currentModeId"], "ask");
    let listed = modes["availableModes"].as_array().unwrap();
    let ids: HashSet<_> = listed
        .iter()
        .map(|mode| mode["id"].as_str().unwrap())
        .collect();
    assert_eq!(
        ids,
        HashSet::from(["ask", "accept-edits", "read-only", "allow-all", "sandboxed"])
    );
    for id in ids {
        assert_eq!(test.session.set_mode(id).result(), json!({}));
    }
}

/// PROMPT-002.
#[test]
fn sessions_run_at_once_and_apart() {
    let test = setup().open();
    let gate = Gate::closed();
    let [slow, doomed, quick] = ["slow", "doomed", "quick"].map(|name| {
        let session = test.editor.new_session(&test.dirs.workspace());
        let mut reply = vec![text(name)];
        reply.extend((name != "quick").then(|| gate.wait_here()));
        test.model.reply(("lead", name), reply);
        (session.prompt(name), session)
    });

    quick.0.finish();
    gate.wait_for_arrivals(2);
    doomed.1.wait_for_text("doomed");
    doomed.1.cancel();
    assert_eq!(doomed.0.stop_reason(), "cancelled");
    gate.open();
    slow.0.finish();

    for (name, (_, session)) in [("slow", slow), ("doomed", doomed), ("quick", quick)] {
        assert_eq!(session.transcript().text, name);
        assert_eq!(
            test.model.last_request(("lead", name)).parts,
            [Part::User(name.into())]
        );
    }
}

#[test]
fn each_session_has_its_own_workspace_and_permission_mode() {
    let test = setup().permissions("allow-all").open();
    test.dirs.write("other/.keep", "");
    let other = test.editor.new_session(&test.dirs.path("other"));
    calls_then_done(&test.model, "lead", [write("note.txt", "hello")]);

    let turn = other.prompt("Write");
    let permission = test.editor.permission();
    assert_eq!(permission.session_id, other.id);
    permission.allow();
    turn.finish();

    assert_eq!(test.dirs.read("other/note.txt").as_deref(), Some("hello"));
    assert_eq!(test.dirs.read("note.txt"), None);
}

/// CLOSE-001, CLOSE-003, ERROR-003.
#[test]
fn closing_always_succeeds_and_ends_the_session() {
    let test = setup().open();
    assert_eq!(test.session.close().result(), json!({}));
    assert_eq!(test.session.close().result(), json!({}));
    assert_eq!(test.editor.session("unknown").close().result(), json!({}));

    let error = test.session.prompt("Hello?").error();
    assert_eq!(error.code, -32002);
    assert_eq!(error.data["sessionId"], test.session.id);
}

/// CLOSE-002.
#[test]
fn closing_in_the_middle_of_a_turn_cancels_it_and_its_children() {
    let test = setup().mode(Mode::ToolBox).open();
    let gate = Gate::closed();
    lead_delegates(&test.model);
    test.model.reply("worker", [gate.wait_here()]);
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);

    assert_eq!(test.session.close().result(), json!({}));

    assert_eq!(turn.stop_reason(), "cancelled");
    gate.wait_until_abandoned();
    assert_eq!(test.session.transcript().statuses(), ["failed"]);
}
