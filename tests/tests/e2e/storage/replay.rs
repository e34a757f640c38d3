//! Loading and resuming a session in a new server.

use serde_json::json;
use tests::{Api, Fixture, Gate, Mode, Part, Setup, disconnect, edit, read, task, text, thought};

use super::{chat, delegate, loaded_view, script_a_follow_up, view};
use crate::support::{assert_contains, calls_then_done, lead_delegates, setup, setup_in};

/// A child that edits and delegates, and then one that fails.
fn script_a_busy_turn(test: &Fixture) {
    test.dirs.write("a.txt", "old\n");
    let model = &test.model;
    model.reply(
        "lead",
        [text("I will "), text("ask."), task("worker", "edit")],
    );
    model.reply(
        "worker",
        [thought("One line.", "sig"), edit("a.txt", "old", "new")],
    );
    model.reply("worker", [task("explorer", "check")]);
    calls_then_done(model, "explorer", [read("a.txt")]);
    model.reply("worker", [text("Edited "), text("it.")]);
    calls_then_done(model, "lead", [task("tester", "test")]);
    model.reply("tester", [text("Half an ans"), disconnect()]);
}

/// LOAD-001, LOAD-002, LOAD-003, and SUBAGENT-001 and CLIENTCAP-007 within a load.
/// The harness refuses history after the reply, and a row that a load leaves open.
#[test]
fn a_session_recorded_in_any_mode_opens_in_each_as_that_mode_shows_it_live() {
    let test = setup().limit("max_depth", 2).open();
    let recordings = Mode::ALL.map(|mode| {
        let editor = test.another_editor(mode);
        let session = editor.new_session(&test.dirs.workspace());
        session.set_mode("allow-all").result();
        script_a_busy_turn(&test);
        session.prompt("Go").finish();
        (session.id.clone(), view(&session, &|id| editor.session(id)))
    });

    for (mode, (_, live)) in Mode::ALL.into_iter().zip(&recordings) {
        assert_contains(&live.to_string(), "Half an ans");
        let editor = test.another_editor(mode);
        for (id, _) in &recordings {
            assert_eq!(loaded_view(&test, &editor, mode, id), *live, "{mode:?}");
            assert_eq!(editor.session(id).transcript().prompts, "Go");
        }
    }
    assert_contains(&recordings[4].1.to_string(), r#""oldText":"old"#);
}

#[test]
fn the_model_gets_the_same_conversation_after_a_restart_signatures_included() {
    let test = Setup::new(Api::Anthropic).open();
    test.dirs.write("a.txt", "hello");
    calls_then_done(
        &test.model,
        "lead",
        [thought("Look first.", "seal-1"), read("a.txt")],
    );
    test.session.prompt("Go").finish();
    let mut expected = test.model.last_request("lead").parts;
    test.editor.kill();

    let (_editor, session) = test.reopen(Mode::ToolBox);
    chat(&test, &session, "More", "Yes.");

    expected.extend([Part::Assistant("Done.".into()), Part::User("More".into())]);
    assert_eq!(test.model.last_request("lead").parts, expected);
    assert_eq!(
        expected[1],
        Part::Reasoning {
            text: "Look first.".into(),
            signature: Some("seal-1".into())
        }
    );
}

/// SUBAGENT-001, for each load.
#[test]
fn native_states_are_repeated_after_the_reply_to_each_load() {
    let test = setup().open();
    delegate(&test, "Did it.");
    let editor = test.another_editor(Mode::Native);

    for _ in 0..2 {
        let session = editor.session(&test.session.id);
        let reply = session.load(&test.dirs.workspace()).response();
        session.wait_until("the state again", |shown| {
            shown.updates_of("subagent_update").len() == 3
        });

        let mut after = editor.received().into_iter().skip_while(|it| *it != reply);
        let restated =
            after.find(|it| it["params"]["update"]["sessionUpdate"] == "subagent_update");
        let update = &restated.unwrap()["params"]["update"];
        assert_eq!(update["state"]["stopReason"], "end_turn");
        assert_eq!(update["capabilities"]["cancel"], json!({}));
        assert_eq!(session.child("do the job").transcript().text, "Did it.");
    }
}

#[test]
fn a_load_in_the_middle_of_its_own_turn_shows_the_past_and_then_the_rest() {
    let test = setup_in(Mode::Native).open();
    let gate = Gate::closed();
    lead_delegates(&test.model);
    test.model.reply(
        "worker",
        [text("Before, "), gate.wait_here(), text("after.")],
    );
    let turn = test.session.prompt("Go");
    let child = test.session.child("do the job");
    child.wait_for_text("Before, ");

    test.load(&test.editor, &test.session.id);
    assert_eq!(child.transcript().state["state"], "running");
    gate.open();
    turn.finish();

    assert_eq!(child.transcript().text, "Before, after.");
    assert_eq!(test.session.transcript().text, "Done.");
}

/// RESUME-001, RESUME-002, and SUBAGENT-001 after a resume.
#[test]
fn a_resume_shows_no_history_and_an_earlier_child_can_get_more_work() {
    let test = setup().open();
    let child = &delegate(&test, "First.");
    let editor = test.another_editor(Mode::Native);
    let session = editor.session(&test.session.id);

    let resumed = session.open_by("session/resume", &test.dirs.workspace());
    assert_eq!(resumed.result()["modes"]["currentModeId"], "ask");
    script_a_follow_up(&test, child, "Second.");
    session.prompt("More").finish();

    let shown = session.transcript();
    assert_eq!(
        (&*shown.prompts, &*shown.text, shown.rows.len()),
        ("", "Done.", 0)
    );
    assert_eq!(editor.session(child).transcript().text, "Second.");
    assert!(
        test.model
            .last_request("worker")
            .parts
            .contains(&Part::Assistant("First.".into()))
    );
}

/// ERROR-004.
#[test]
fn an_unknown_session_cannot_be_opened_and_a_child_is_not_a_root() {
    let test = setup_in(Mode::Native).open();
    delegate(&test, "Did it.");
    let child = test.session.child("do the job");

    for method in ["session/load", "session/resume", "session/fork"] {
        let cwd = test.dirs.workspace();
        let error = test.editor.session("nope").open_by(method, &cwd).error();
        assert_eq!(
            (error.code, &error.data["sessionId"]),
            (-32002, &json!("nope"))
        );
        assert_eq!(child.open_by(method, &cwd).error().code, -32602, "{method}");
    }
}

#[test]
fn closes_and_loads_that_do_not_wait_for_each_other_happen_in_order() {
    let test = setup().open();
    let (session, cwd) = (&test.session, test.dirs.workspace());
    let gate = Gate::closed();
    lead_delegates(&test.model);
    test.model.reply("worker", [gate.wait_here()]);
    let turn = session.prompt("Go");
    gate.wait_for_arrivals(1);

    let replies = [session.close(), session.load(&cwd), session.close()];

    replies.iter().for_each(|reply| drop(reply.result()));
    assert_eq!(turn.stop_reason(), "cancelled");
    let shown = session.transcript();
    assert_eq!(shown.rows.len(), 1);
    assert_contains(&shown.row("worker").title, "cancelled");
    assert_eq!(session.prompt("More").error().code, -32002);
}
