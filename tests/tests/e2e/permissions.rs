//! What asks, who is asked, and what each answer allows.

use std::os::unix::fs::symlink;

use serde_json::json;
use tests::{
    Api, Editor, Gate, Mode, Permission, Scene, Setup, Step, bash, edit, read, task, text, write,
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
fn check(scene: &Scene, call: Step, expected: Expected) {
    calls_then_done(&scene.model, "lead", [call]);
    let turn = scene.session.prompt("Go");
    if expected == Asks {
        scene.editor.permission().reject();
    }
    turn.finish();

    let status = if expected == Runs {
        "completed"
    } else {
        "failed"
    };
    assert_eq!(scene.session.transcript().statuses().last(), Some(&status));
}

/// Checks one permission mode against each kind of call.
#[track_caller]
fn check_mode(mode: &'static str, edits: Expected, commands: Expected, outside: Expected) {
    let scene = setup().permissions(mode).open();
    scene.sandbox.write("old.txt", "old");
    let secret = scene.sandbox.write("../secret.txt", "hunter2");
    symlink(secret, scene.sandbox.path("link.txt")).expect("the workspace is writable");

    check(&scene, read("old.txt"), Runs);
    check(&scene, write("new.txt", "new"), edits);
    check(&scene, edit("old.txt", "old", "edited"), edits);
    check(&scene, bash("touch touched.txt"), commands);
    check(&scene, read("../secret.txt"), outside);
    check(&scene, read("link.txt"), outside);

    assert_eq!(scene.sandbox.read("new.txt").is_some(), edits == Runs);
    assert_eq!(
        scene.sandbox.read("old.txt").as_deref() == Some("edited"),
        edits == Runs
    );
    assert_eq!(
        scene.sandbox.read("touched.txt").is_some(),
        commands == Runs
    );
    let seen = scene.model.last_request("lead").body.to_string();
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
    let scene = setup().permissions("accept-edits").open();
    symlink(scene.sandbox.root(), scene.sandbox.path("up")).unwrap();

    check(&scene, write("../escaped.txt", "out"), Asks);
    check(&scene, write("up/escaped.txt", "out"), Asks);

    assert_eq!(scene.sandbox.read("../escaped.txt"), None);
}

/// PERM-001.
fn a_rejected_call_is_not_made_and_the_turn_goes_on(api: Api) {
    let scene = Setup::new(api).open();

    check(&scene, write("a.txt", "A"), Asks);

    assert_eq!(scene.sandbox.read("a.txt"), None);
    let [result] = scene.model.last_request("lead").results();
    assert_contains(&result, "user");
    assert_eq!(scene.session.transcript().text, "Done.");
}

/// PERM-002.
#[test]
fn only_an_offered_option_allows() {
    let scene = setup().open();
    for response in [
        json!({"result": {"outcome": {"outcome": "selected", "optionId": "never-offered"}}}),
        json!({"result": {"outcome": {"outcome": "cancelled"}}}),
        json!({"result": {}}),
        json!({"error": {"code": -32603, "message": "The editor failed"}}),
    ] {
        calls_then_done(&scene.model, "lead", [write("a.txt", "A")]);
        let turn = scene.session.prompt("Go");
        scene.editor.permission().respond(response.clone());
        turn.result();
        assert_eq!(scene.sandbox.read("a.txt"), None, "after {response}");
    }
}

/// Runs a turn in which the lead's call asks, and gets this answer.
fn answer_with(scene: &Scene, call: Step, answer: fn(Permission)) {
    calls_then_done(&scene.model, "lead", [call]);
    let turn = scene.session.prompt("Go");
    answer(scene.editor.permission());
    turn.finish();
}

#[test]
fn allowing_once_allows_once() {
    let scene = setup().open();
    answer_with(&scene, write("a.txt", "first"), Permission::allow);

    check(&scene, write("a.txt", "second"), Asks);

    assert_eq!(scene.sandbox.read("a.txt").as_deref(), Some("first"));
}

#[test]
fn allowing_always_covers_similar_calls_in_that_session_only() {
    let mut scene = setup().open();
    answer_with(&scene, write("a.txt", "first"), Permission::allow_always);

    check(&scene, write("a.txt", "second"), Runs);
    check(&scene, bash("touch touched.txt"), Asks);
    check(&scene, write("../escaped.txt", "out"), Asks);
    scene.session = scene.editor.new_session(&scene.sandbox.workspace());
    check(&scene, write("a.txt", "third"), Asks);

    assert_eq!(scene.sandbox.read("a.txt").as_deref(), Some("second"));
}

#[test]
fn allowing_a_command_always_does_not_allow_what_is_chained_to_it() {
    let scene = setup().open();
    answer_with(&scene, bash("echo one"), Permission::allow_always);

    check(&scene, bash("echo one"), Runs);
    check(&scene, bash("echo one; touch touched.txt"), Asks);
}

#[test]
fn a_running_child_follows_its_roots_mode() {
    let scene = setup().permissions("allow-all").open();
    let gate = Gate::closed();
    lead_delegates(&scene.model);
    scene.model.reply("worker", [write("before.txt", "A")]);
    calls_then_done(
        &scene.model,
        "worker",
        [gate.wait_here(), write("after.txt", "B")],
    );
    let turn = scene.session.prompt("Go");
    gate.wait_for_arrivals(1);

    scene.session.set_mode("read-only").result();
    gate.open();
    turn.finish();

    assert_eq!(scene.sandbox.read("before.txt").as_deref(), Some("A"));
    assert_eq!(scene.sandbox.read("after.txt"), None);
}

/// Allows the write that `agent` asks for, having checked how it is shown.
/// `prompts` lead from the root to that agent.
#[track_caller]
fn check_write_by(scene: &Scene, mode: Mode, agent: &str, prompts: &[&str]) {
    calls_then_done(&scene.model, agent, [write("a.txt", "A")]);
    let turn = scene.session.prompt("Go");

    let permission = scene.editor.permission();
    assert_eq!(scene.sandbox.read("a.txt"), None);
    assert_contains(&permission.title, "a.txt");
    if mode == Mode::Native {
        let asker = prompts
            .iter()
            .fold(scene.session.clone(), |it, prompt| it.child(prompt));
        assert_eq!(permission.session_id, asker.id);
    } else {
        assert_eq!(permission.session_id, scene.session.id);
        assert_contains(&permission.title, agent);
        // Zed shows no buttons for a request on a card.
        assert_ne!(
            permission.tool_call_id,
            scene.session.transcript().rows[0].id
        );
    }
    if matches!(mode, Mode::Legacy | Mode::ToolBox | Mode::Zed) {
        assert!(permission.title.starts_with("↳ "), "{}", permission.title);
    }
    permission.allow();

    turn.finish();
    assert_eq!(scene.sandbox.read("a.txt").as_deref(), Some("A"));
}

fn a_child_writes_only_once_allowed(mode: Mode) {
    let scene = setup_in(mode).open();
    lead_delegates(&scene.model);
    check_write_by(&scene, mode, "worker", &["do the job"]);
}

fn a_grandchild_can_ask_too(mode: Mode) {
    let scene = Setup::new(Api::Anthropic)
        .mode(mode)
        .limit("max_depth", 2)
        .open();
    lead_delegates(&scene.model);
    calls_then_done(&scene.model, "worker", [task("tester", "test it")]);
    check_write_by(&scene, mode, "tester", &["do the job", "test it"]);
}

/// Scripts two children that each want to write the file named in their task.
fn two_children_write(scene: &Scene) {
    calls_then_done(
        &scene.model,
        "lead",
        [task("worker", "a.txt"), task("worker", "b.txt")],
    );
    for name in ["a.txt", "b.txt"] {
        scene
            .model
            .reply(("worker", name), [write(name, "new").with_id("call_0")]);
    }
    scene.model.always("worker", [text("Over.")]);
}

fn answers_in_reverse_order_reach_their_own_callers(api: Api) {
    let scene = Setup::new(api).open();
    two_children_write(&scene);
    let turn = scene.session.prompt("Go");
    let (first, second) = (scene.editor.permission(), scene.editor.permission());
    let (rejected, allowed) = if first.title.contains("a.txt") {
        ("a.txt", "b.txt")
    } else {
        ("b.txt", "a.txt")
    };
    assert_contains(&second.title, allowed);

    second.allow();
    scene.session.wait_for_text("Over.");
    first.reject();
    turn.finish();

    assert_eq!(scene.sandbox.read(allowed).as_deref(), Some("new"));
    assert_eq!(scene.sandbox.read(rejected), None);
}

#[test]
fn allowing_always_withdraws_the_open_prompts_that_it_covers_and_no_other() {
    let scene = setup_in(Mode::Native).open();
    let jobs = [
        ("a.txt", write("a.txt", "A")),
        ("b.txt", write("b.txt", "B")),
        ("c.txt", bash("touch c.txt")),
    ];
    let tasks = jobs.each_ref().map(|(name, _)| task("worker", name));
    calls_then_done(&scene.model, "lead", tasks);
    for (name, call) in jobs {
        scene.model.reply(("worker", name), [call]);
    }
    let gate = Gate::closed();
    scene
        .model
        .always("worker", [gate.wait_here(), text("Over.")]);
    let turn = scene.session.prompt("Go");
    let mut open = [(); 3].map(|()| scene.editor.permission());
    open.sort_by_key(|it| it.title.clone());
    let [write_a, _write_b, command] = open;

    write_a.allow_always();

    gate.wait_for_arrivals(2);
    scene.editor.wait_for_call("$/cancel_request");
    let second = scene.session.child("b.txt");
    second.wait_until("running", |shown| shown.state["state"] == "running");
    command.reject();
    gate.open();
    turn.finish();
    assert_eq!(scene.editor.received_params("$/cancel_request").len(), 1);
    assert_eq!(scene.sandbox.read("b.txt").as_deref(), Some("B"));
    assert_eq!(scene.sandbox.read("c.txt"), None);
}

#[test]
fn a_mode_that_decides_a_call_withdraws_its_prompt() {
    for (mode, runs) in [
        ("allow-all", true),
        ("accept-edits", true),
        ("read-only", false),
    ] {
        let scene = setup().open();
        calls_then_done(&scene.model, "lead", [write("a.txt", "A")]);
        let turn = scene.session.prompt("Go");
        let _unanswered = scene.editor.permission();

        scene.session.set_mode(mode).result();

        turn.finish();
        scene.editor.wait_for_call("$/cancel_request");
        assert_eq!(scene.sandbox.read("a.txt").is_some(), runs, "{mode}");
    }
}

#[test]
fn an_answer_after_a_cancel_allows_nothing() {
    let scene = setup().open();
    two_children_write(&scene);
    let turn = scene.session.prompt("Go");
    let (first, second) = (scene.editor.permission(), scene.editor.permission());

    scene.session.cancel();
    first.allow();
    assert_eq!(turn.stop_reason(), "cancelled");
    second.allow_always();

    // This turn takes the lead's unused "Done."
    scene.session.prompt("Never mind").finish();
    check(&scene, write("a.txt", "again"), Asks);
    assert_eq!(scene.sandbox.read("a.txt"), None);
    assert_eq!(scene.sandbox.read("b.txt"), None);
}

#[test]
fn allowing_a_file_in_a_linked_home_does_not_allow_the_whole_home() {
    let (model, sandbox) = setup().prepare();
    let link = sandbox.root().join("linked-home");
    symlink("home", &link).unwrap();
    sandbox.write(link.join("notes"), "Notes");
    sandbox.write(link.join("diary"), "Diary");
    let editor = Editor::start(sandbox.command().env("HOME", &link), &[]);
    model.reply("lead", [read("~/notes")]);
    calls_then_done(&model, "lead", [read("~/diary")]);

    let turn = editor.new_session(&sandbox.workspace()).prompt("Go");
    editor.permission().allow_always();
    editor.permission().reject();
    turn.finish();
}
