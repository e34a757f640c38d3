//! What asks, who is asked, and what each answer allows.

use std::os::unix::fs::symlink;

use serde_json::json;
use tests::{
    Api, Editor, Fixture, Gate, Mode, Permission, Setup, Step, bash, edit, read, task, text, write,
};

use self::Expected::{Asks, Refused, Runs};
use crate::support::{assert_contains, calls_then_done, lead_delegates, setup, setup_in};

in_every_api!(
    a_rejected_call_is_not_made_and_the_turn_goes_on,
    answers_in_reverse_order_reach_their_own_callers,
);
in_every_mode!(a_child_writes_only_once_allowed, a_grandchild_can_ask_too);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Expected {
    Runs,
    Asks,
    Refused,
}

/// Runs a turn in which the lead makes this call, and checks what becomes of it.
/// A call that asks when it should not is left waiting, and so fails the test.
#[track_caller]
fn check(test: &Fixture, call: Step, expected: Expected) {
    calls_then_done(&test.model, "lead", [call]);
    let turn = test.session.prompt("Go");
    if expected == Asks {
        test.editor.permission().reject();
    }
    turn.finish();

    let status = if expected == Runs {
        "completed"
    } else {
        "failed"
    };
    assert_eq!(test.session.transcript().statuses().last(), Some(&status));
}

/// Checks one permission mode against each kind of call.
#[track_caller]
fn check_mode(mode: &'static str, edits: Expected, commands: Expected, outside: Expected) {
    let test = setup().permissions(mode).open();
    test.dirs.write("old.txt", "old");
    let secret = test.dirs.write("../secret.txt", "hunter2");
    symlink(secret, test.dirs.path("link.txt")).expect("the workspace is writable");

    check(&test, read("old.txt"), Runs);
    check(&test, write("new.txt", "new"), edits);
    check(&test, edit("old.txt", "old", "edited"), edits);
    check(&test, bash("touch touched.txt"), commands);
    check(&test, read("../secret.txt"), outside);
    check(&test, read("link.txt"), outside);

    assert_eq!(test.dirs.read("new.txt").is_some(), edits == Runs);
    assert_eq!(
        test.dirs.read("old.txt").as_deref() == Some("edited"),
        edits == Runs
    );
    assert_eq!(test.dirs.read("touched.txt").is_some(), commands == Runs);
    let seen = test.model.last_request("lead").body.to_string();
    assert_eq!(seen.contains("hunter2"), outside == Runs);
}

#[test]
fn ask_mode() {
    check_mode("ask", Asks, Asks, Asks);
}

#[test]
fn accept_edits_mode() {
    check_mode("accept-edits", Runs, Asks, Asks);
}

#[test]
fn read_only_mode() {
    check_mode("read-only", Refused, Refused, Asks);
}

#[test]
fn allow_all_mode() {
    check_mode("allow-all", Runs, Runs, Runs);
}

#[test]
fn accepting_edits_stops_at_the_workspace() {
    let test = setup().permissions("accept-edits").open();
    symlink(test.dirs.root(), test.dirs.path("up")).unwrap();

    check(&test, write("../escaped.txt", "out"), Asks);
    check(&test, write("up/escaped.txt", "out"), Asks);

    assert_eq!(test.dirs.read("../escaped.txt"), None);
}

/// PERM-001.
fn a_rejected_call_is_not_made_and_the_turn_goes_on(api: Api) {
    let test = Setup::new(api).open();

    check(&test, write("a.txt", "A"), Asks);

    assert_eq!(test.dirs.read("a.txt"), None);
    let [result] = test.model.last_request("lead").results();
    assert_contains(&result, "user");
    assert_eq!(test.session.transcript().text, "Done.");
}

/// PERM-002.
#[test]
fn only_an_offered_option_allows() {
    let test = setup().open();
    for response in [
        json!({"result": {"outcome": {"outcome": "selected", "optionId": "never-offered"}}}),
        json!({"result": {"outcome": {"outcome": "cancelled"}}}),
        json!({"result": {}}),
        json!({"error": {"code": -32603, "message": "The editor failed"}}),
    ] {
        calls_then_done(&test.model, "lead", [write("a.txt", "A")]);
        let turn = test.session.prompt("Go");
        test.editor.permission().respond(response.clone());
        turn.result();
        assert_eq!(test.dirs.read("a.txt"), None, "after {response}");
    }
}

/// Runs a turn in which the lead's call asks, and gets this answer.
fn answer_with(test: &Fixture, call: Step, answer: fn(Permission)) {
    calls_then_done(&test.model, "lead", [call]);
    let turn = test.session.prompt("Go");
    answer(test.editor.permission());
    turn.finish();
}

#[test]
fn allowing_once_allows_once() {
    let test = setup().open();
    answer_with(&test, write("a.txt", "first"), Permission::allow);

    check(&test, write("a.txt", "second"), Asks);

    assert_eq!(test.dirs.read("a.txt").as_deref(), Some("first"));
}

#[test]
fn allowing_always_covers_similar_calls_in_that_session_only() {
    let mut test = setup().open();
    answer_with(&test, write("a.txt", "first"), Permission::allow_always);

    check(&test, write("a.txt", "second"), Runs);
    check(&test, bash("touch touched.txt"), Asks);
    check(&test, write("../escaped.txt", "out"), Asks);
    test.session = test.editor.new_session(&test.dirs.workspace());
    check(&test, write("b.txt", "third"), Asks);

    assert_eq!(test.dirs.read("a.txt").as_deref(), Some("second"));
}

#[test]
fn allowing_a_command_always_does_not_allow_what_is_chained_to_it() {
    let test = setup().open();
    answer_with(&test, bash("echo one"), Permission::allow_always);

    check(&test, bash("echo one"), Runs);
    check(&test, bash("echo one; touch touched.txt"), Asks);
}

#[test]
fn a_running_child_follows_its_roots_mode() {
    let test = setup().permissions("allow-all").open();
    let gate = Gate::closed();
    lead_delegates(&test.model);
    test.model.reply("worker", [write("before.txt", "A")]);
    calls_then_done(
        &test.model,
        "worker",
        [gate.wait_here(), write("after.txt", "B")],
    );
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);

    test.session.set_mode("read-only").result();
    gate.open();
    turn.finish();

    assert_eq!(test.dirs.read("before.txt").as_deref(), Some("A"));
    assert_eq!(test.dirs.read("after.txt"), None);
}

/// Allows the write that `agent` asks for, having checked how it is shown.
/// `prompts` lead from the root to that agent.
#[track_caller]
fn check_write_by(test: &Fixture, mode: Mode, agent: &str, prompts: &[&str]) {
    calls_then_done(&test.model, agent, [write("a.txt", "A")]);
    let turn = test.session.prompt("Go");

    let permission = test.editor.permission();
    assert_eq!(test.dirs.read("a.txt"), None);
    assert_contains(&permission.title, "a.txt");
    if mode == Mode::Native {
        let asker = prompts
            .iter()
            .fold(test.session.clone(), |it, prompt| it.child(prompt));
        assert_eq!(permission.session_id, asker.id);
    } else {
        assert_eq!(permission.session_id, test.session.id);
        assert_contains(&permission.title, agent);
        // Zed shows no buttons for a request on a card.
        assert_ne!(
            permission.tool_call_id,
            test.session.transcript().rows[0].id
        );
    }
    if matches!(mode, Mode::Legacy | Mode::ToolBox | Mode::Zed) {
        assert!(permission.title.starts_with("↳ "), "{}", permission.title);
    }
    permission.allow();

    turn.finish();
    assert_eq!(test.dirs.read("a.txt").as_deref(), Some("A"));
}

fn a_child_writes_only_once_allowed(mode: Mode) {
    let test = setup_in(mode).open();
    lead_delegates(&test.model);
    check_write_by(&test, mode, "worker", &["do the job"]);
}

fn a_grandchild_can_ask_too(mode: Mode) {
    let test = Setup::new(Api::Anthropic)
        .mode(mode)
        .limit("max_depth", 2)
        .open();
    lead_delegates(&test.model);
    calls_then_done(&test.model, "worker", [task("tester", "test it")]);
    check_write_by(&test, mode, "tester", &["do the job", "test it"]);
}

/// Scripts two children that each want to write the file named in their task.
fn two_children_write(test: &Fixture) {
    calls_then_done(
        &test.model,
        "lead",
        [task("worker", "a.txt"), task("worker", "b.txt")],
    );
    for name in ["a.txt", "b.txt"] {
        test.model
            .reply(("worker", name), [write(name, "new").with_id("call_0")]);
    }
    test.model.always("worker", [text("Over.")]);
}

fn answers_in_reverse_order_reach_their_own_callers(api: Api) {
    let test = Setup::new(api).mode(Mode::Native).open();
    two_children_write(&test);
    let turn = test.session.prompt("Go");
    let (first, second) = (test.editor.permission(), test.editor.permission());
    let (rejected, allowed) = if first.title.contains("a.txt") {
        ("a.txt", "b.txt")
    } else {
        ("b.txt", "a.txt")
    };
    assert_contains(&second.title, allowed);

    second.allow();
    test.session.child(allowed).wait_for_text("Over.");
    first.reject();
    turn.finish();

    assert_eq!(test.dirs.read(allowed).as_deref(), Some("new"));
    assert_eq!(test.dirs.read(rejected), None);
}

#[test]
fn allowing_always_withdraws_the_open_prompts_that_it_covers_and_no_other() {
    let test = setup_in(Mode::Native).open();
    let jobs = [
        ("a.txt", write("a.txt", "A")),
        ("b.txt", write("b.txt", "B")),
        ("c.txt", bash("touch c.txt")),
    ];
    let tasks = jobs.each_ref().map(|(name, _)| task("worker", name));
    calls_then_done(&test.model, "lead", tasks);
    for (name, call) in jobs {
        test.model.reply(("worker", name), [call]);
    }
    let gate = Gate::closed();
    test.model
        .always("worker", [gate.wait_here(), text("Over.")]);
    let turn = test.session.prompt("Go");
    let mut open = [(); 3].map(|()| test.editor.permission());
    open.sort_by_key(|it| it.title.clone());
    let [write_a, _write_b, command] = open;

    write_a.allow_always();

    gate.wait_for_arrivals(2);
    test.editor.wait_for_call("$/cancel_request");
    let second = test.session.child("b.txt");
    second.wait_until("running", |shown| shown.state["state"] == "running");
    command.reject();
    gate.open();
    turn.finish();
    assert_eq!(test.editor.received_params("$/cancel_request").len(), 1);
    assert_eq!(test.dirs.read("b.txt").as_deref(), Some("B"));
    assert_eq!(test.dirs.read("c.txt"), None);
}

#[test]
fn a_mode_that_decides_a_call_withdraws_its_prompt() {
    for (mode, runs) in [
        ("allow-all", true),
        ("accept-edits", true),
        ("read-only", false),
    ] {
        let test = setup().open();
        calls_then_done(&test.model, "lead", [write("a.txt", "A")]);
        let turn = test.session.prompt("Go");
        let _unanswered = test.editor.permission();

        test.session.set_mode(mode).result();

        turn.finish();
        test.editor.wait_for_call("$/cancel_request");
        assert_eq!(test.dirs.read("a.txt").is_some(), runs, "{mode}");
    }
}

#[test]
fn an_answer_after_a_cancel_allows_nothing() {
    let test = setup_in(Mode::Native).open();
    two_children_write(&test);
    let turn = test.session.prompt("Go");
    let (first, second) = (test.editor.permission(), test.editor.permission());

    test.session.cancel();
    first.allow();
    assert_eq!(turn.stop_reason(), "cancelled");
    second.allow_always();

    // This turn takes the lead's unused "Done."
    test.session.prompt("Never mind").finish();
    check(&test, write("a.txt", "again"), Asks);
    assert_eq!(test.dirs.read("a.txt"), None);
    assert_eq!(test.dirs.read("b.txt"), None);
}

#[test]
fn allowing_a_file_in_a_linked_home_does_not_allow_the_whole_home() {
    let (model, dirs) = setup().prepare();
    let link = dirs.root().join("linked-home");
    symlink("home", &link).unwrap();
    dirs.write(link.join("notes"), "Notes");
    dirs.write(link.join("diary"), "Diary");
    let editor = Editor::start(dirs.command().env("HOME", &link), &[]);
    model.reply("lead", [read("~/notes")]);
    calls_then_done(&model, "lead", [read("~/diary")]);

    let turn = editor.new_session(&dirs.workspace()).prompt("Go");
    editor.permission().allow_always();
    editor.permission().reject();
    turn.finish();
}

#[test]
fn one_session_has_one_request_open_at_a_time() {
    let test = setup().open();
    two_children_write(&test);
    let turn = test.session.prompt("Go");
    let first = test.editor.permission();
    test.session.wait_until("both rows", |shown| {
        shown
            .rows
            .iter()
            .filter(|row| row.title.starts_with('↳'))
            .count()
            == 2
    });
    test.editor.sync();
    assert!(test.editor.new_permissions().is_empty());
    assert!(!first.title.contains(':'), "{}", first.title);

    first.reject();
    let second = test.editor.permission();
    let allowed = second.title.rsplit(' ').next().unwrap().to_owned();
    second.allow();

    turn.finish();
    let written = ["a.txt", "b.txt"].map(|name| test.dirs.read(name).is_some());
    assert_eq!(written, ["a.txt", "b.txt"].map(|name| name == allowed));
}
