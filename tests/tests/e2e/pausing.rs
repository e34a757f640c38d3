//! A cancel is a pause: `/continue`, `/tell` and `/stop` as prompts.

use serde_json::{Value, json};
use tests::{Api, BlockingCommand, Fixture, Gate, Mode, Part, Setup, call, read, task, text};

use crate::external_support::{delegate, open_with, start_call};
use crate::support::{
    JOBS, assert_contains, assert_lacks, calls_then_done, lead_delegates, pick_subagent, setup,
    setup_in, three_workers, worker,
};

in_every_api!(tell_corrects_one_and_resumes_the_rest);
in_every_mode!(a_grandchild_is_told_through_its_parent_and_knows_what_was_cut_off);

fn pause_three_workers(test: &Fixture) {
    let workers = three_workers(test);
    test.session.cancel();
    assert_eq!(workers.turn.stop_reason(), "cancelled");
}

fn script_endings(test: &Fixture, jobs: &[&str]) {
    for job in jobs {
        test.model
            .reply(worker(job), [text(&format!("Finished {job}."))]);
    }
    test.model.reply("lead", [text("Done.")]);
}

fn tell_corrects_one_and_resumes_the_rest(api: Api) {
    let test = Setup::new(api).open();
    pause_three_workers(&test);
    script_endings(&test, &JOBS);

    test.session.prompt("/tell worker#3 Use tabs").finish();

    let lead = test.model.last_request("lead").user_text();
    for job in JOBS {
        let request = test.model.last_request(worker(job));
        let said = request.user_text();
        assert_eq!(
            request
                .parts
                .iter()
                .filter(|it| matches!(it, Part::Call { .. }))
                .count(),
            1
        );
        assert_eq!(said.matches("Please").count(), 1);
        assert_eq!(
            said.matches("Use tabs").count(),
            usize::from(job == "three")
        );
        assert_contains(&lead, &format!("Finished {job}."));
    }
    assert_contains(
        &lead,
        "[The user told this agent directly: Use tabs]\n\nlabel: worker#3",
    );
    assert_lacks(&lead, "can be continued");
}

#[test]
fn continue_leaves_out_a_child_that_finished_or_that_the_user_stopped() {
    let test = setup_in(Mode::Native).open();
    let workers = three_workers(&test);
    workers.gates[0].open();
    pick_subagent(&test.session, "stop:worker#2").result();
    for job in ["one", "two"] {
        test.session
            .child(job)
            .wait_until("its end", |shown| shown.state["state"] == "idle");
    }
    test.session.cancel();
    assert_eq!(workers.turn.stop_reason(), "cancelled");

    script_endings(&test, &["three"]);
    test.session.prompt("/continue and be brief").finish();
    assert_eq!(
        JOBS.map(|job| test.model.requests(worker(job)).len()),
        [2, 2, 3]
    );
    assert!(
        test.model
            .last_request("lead")
            .user_text()
            .ends_with("\nand be brief")
    );
}

#[test]
fn stop_drops_one_and_a_wrong_command_lists_the_labels_and_changes_nothing() {
    let test = setup().open();
    pause_three_workers(&test);
    for prompt in [
        "/tell worker#7 Hi",
        "/tell worker#1",
        "/tell worker Hi",
        "/stop",
        "/stop nobody",
    ] {
        let message = test.session.prompt(prompt).error().message;
        assert_contains(
            &message,
            "worker#1 (cancelled), worker#2 (cancelled), worker#3 (cancelled)",
        );
    }

    script_endings(&test, &["one", "three"]);
    test.session.prompt("/stop worker#2").finish();
    assert_contains(
        &test.model.last_request("lead").user_text(),
        "unless they ask.]\n\nlabel: worker#2",
    );
    assert_contains(
        &test.session.prompt("/stop worker#1").error().message,
        "worker#1 (completed)",
    );
}

#[test]
fn another_prompt_leaves_them_stopped_and_tells_the_lead_once() {
    let test = setup().open();
    pause_three_workers(&test);
    for prompt in ["What happened?", "And then?"] {
        test.model.reply("lead", [text("They were stopped.")]);
        test.session.prompt(prompt).finish();
    }
    let said = test.model.last_request("lead").user_text();
    assert_eq!(
        said.matches("worker#1, worker#2, worker#3. Each can be continued")
            .count(),
        1
    );

    script_endings(&test, &JOBS);
    test.session.prompt("/continue").finish();
    assert_contains(
        &test.model.last_request("lead").user_text(),
        "Finished two.",
    );
}

#[test]
fn tell_to_a_finished_child_is_a_follow_up_that_the_lead_hears_of() {
    let test = setup().open();
    lead_delegates(&test.model);
    test.model
        .reply("worker", [text("First.")])
        .reply("worker", [text("Second.")]);
    test.session.prompt("Go").finish();

    test.session.prompt("/tell worker#1 Add a test").finish();
    assert_contains(&test.session.transcript().text, "Second.");
    assert_eq!(
        test.model
            .last_request("worker")
            .user_text()
            .matches("Add a test")
            .count(),
        1
    );

    test.model.reply("lead", [text("I see.")]);
    test.session.prompt("Well?").finish();
    assert_contains(
        &test.model.last_request("lead").user_text(),
        "`worker#1` this task directly: Add a test",
    );
}

fn a_grandchild_is_told_through_its_parent_and_knows_what_was_cut_off(mode: Mode) {
    let test = setup_in(mode)
        .limit("max_depth", 2)
        .permissions("allow-all")
        .open();
    let command = BlockingCommand::default();
    lead_delegates(&test.model);
    calls_then_done(&test.model, "worker", [task("tester", "test it")]);
    test.model
        .reply("tester", [command.call()])
        .reply("tester", [text("Passed.")]);
    let turn = test.session.prompt("Go");
    command.wait_until_running();
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");

    test.session
        .prompt("/tell tester#1 Skip the slow ones")
        .finish();

    let said = test.model.last_request("tester").user_text();
    assert_contains(&said, "Skip the slow ones");
    assert_contains(&said, "may be partly done:\n- sleep 60");
    assert_contains(
        &test.model.last_request("worker").user_text(),
        "Passed.\n\n[The user told",
    );
    assert_contains(
        &test.model.last_request("lead").user_text(),
        "Done.\n\nlabel: worker#1",
    );
}

#[test]
fn continue_works_after_a_kill_and_gives_a_queued_child_its_task() {
    let test = setup().limit("max_concurrent", 1).open();
    let gate = Gate::closed();
    test.model
        .reply("lead", [task("worker", "one"), task("worker", "two")]);
    test.model
        .reply("worker", [read("a.txt")])
        .reply("worker", [text("Halfway"), gate.wait_here()]);
    let _turn = test.session.prompt("Go");
    test.wait_until_stored("Halfway");
    test.editor.kill();

    let (_editor, session) = test.reopen(Mode::Zed);
    script_endings(&test, &["one", "two"]);
    session.prompt("/continue").finish();
    assert_contains(
        &test.model.last_request(worker("one")).user_text(),
        "Go on with your task",
    );
    assert_eq!(
        test.model.last_request(worker("two")).user_text(),
        "Please two"
    );
}

#[test]
fn an_external_child_goes_on_in_its_own_session() {
    let (test, agent) = open_with(setup(), Value::Null);
    let turn = delegate(&test);
    let resumes = json!({"sessionCapabilities": {"resume": {}}});
    let mut child = agent.process();
    child.initialize(resumes.clone());
    child.open();
    child.expect("session/prompt");
    let mut command = start_call("1", "cargo test");
    command["kind"] = "execute".into();
    child.update(command);
    test.session.wait_for_text("cargo test");
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");
    child.wait_until_gone();

    let turn = test.session.prompt("/continue");
    let mut child = agent.process();
    child.initialize(resumes);
    child.expect("session/resume");
    child.reply(json!({}));
    assert_contains(
        &child.expect("session/prompt").to_string(),
        "partly done:\\n- cargo test",
    );
    child.finish("Passed.");
    turn.finish();
    assert_contains(&test.model.last_request("lead").user_text(), "Passed.");
}

#[test]
fn an_agent_named_stop_keeps_its_command() {
    let test = setup()
        .config(|it| it["agents"]["stop"] = json!({"model": "mock:worker"}))
        .open();
    test.model.reply("worker", [text("I am an agent.")]);
    test.session.prompt("/stop now").finish();
    assert_contains(
        &test.session.prompt("/pool:stop stop#1").error().message,
        "is not paused",
    );
    let shown = test.session.transcript();
    assert_contains(
        &shown.updates_of("available_commands_update")[0].to_string(),
        "pool:stop",
    );
}

/// Sends a prompt that resumes the workers of `jobs`, and cancels it while they work.
fn pause_again(test: &Fixture, prompt: &str, jobs: &[&str]) {
    let gate = Gate::closed();
    jobs.iter()
        .for_each(|job| _ = test.model.reply(worker(job), [gate.wait_here()]));
    let turn = test.session.prompt(prompt);
    gate.wait_for_arrivals(jobs.len());
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");
}

#[test]
fn what_the_user_ordered_outlasts_further_pauses() {
    let test = setup().open();
    pause_three_workers(&test);
    for prompt in [
        "/stop worker#2",
        "/tell worker#3 Use tabs",
        "/continue Do not commit",
    ] {
        pause_again(&test, prompt, &["one", "three"]);
    }
    script_endings(&test, &["one", "three"]);
    test.session.prompt("/continue").finish();

    assert_eq!(test.model.requests(worker("two")).len(), 2);
    assert_eq!(
        test.model
            .last_request(worker("one"))
            .user_text()
            .matches("Please")
            .count(),
        1
    );
    for part in [
        "directly: Use tabs",
        "Do not commit",
        "The user stopped this task",
    ] {
        assert_eq!(
            test.model
                .last_request("lead")
                .user_text()
                .matches(part)
                .count(),
            1,
            "{part}"
        );
    }
}

#[test]
fn a_later_cancel_replaces_an_earlier_one_and_tell_lets_the_lead_go_on() {
    let test = setup().open();
    pause_three_workers(&test);
    let gate = Gate::closed();
    test.model.reply("lead", [gate.wait_here()]);
    let turn = test.session.prompt("Do something else");
    gate.wait_for_arrivals(1);
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");

    script_endings(&test, &["one"]);
    test.session.prompt("/tell worker#1 Hurry").finish();
    assert_eq!(
        JOBS.map(|job| test.model.requests(worker(job)).len()),
        [3, 2, 2]
    );
    assert_contains(
        &test.model.last_request("lead").user_text(),
        "Finished one.",
    );
}

#[test]
fn a_sequential_team_goes_on_with_its_next_member() {
    let team =
        json!({"relay": {"mode": "sequential", "members": ["explorer", "worker", "tester"]}});
    let test = setup().config(|it| it["teams"] = team).open();
    let gate = Gate::closed();
    calls_then_done(&test.model, "lead", [task("relay", "ship")]);
    for (member, answer) in [("explorer", "Found."), ("worker", "Fixed.")] {
        test.model
            .reply(member, [gate.wait_here()])
            .reply(member, [text(answer)]);
    }
    test.model.reply("tester", [text("Passed.")]);
    for (arrivals, prompt) in [(1, "Go"), (2, "/continue")] {
        let turn = test.session.prompt(prompt);
        gate.wait_for_arrivals(arrivals);
        test.session.cancel();
        assert_eq!(turn.stop_reason(), "cancelled");
    }
    test.session.prompt("/continue").finish();

    for part in ["Please ship", "Found.", "Fixed."] {
        assert_contains(&test.model.last_request("tester").user_text(), part);
    }
    assert_eq!(
        test.model
            .last_request("lead")
            .user_text()
            .matches("Passed.")
            .count(),
        1
    );
}

#[test]
fn a_follow_up_does_not_repeat_a_task_that_the_lead_withdrew() {
    let test = setup().limit("max_concurrent", 1).open();
    let gate = Gate::closed();
    let background = |prompt| {
        call(
            "task",
            json!({"agent": "worker", "prompt": prompt, "background": true}),
        )
    };
    let cancel = |label| call("task_cancel", json!({"session_id": label}));
    let again = call(
        "task",
        json!({"agent": "worker", "prompt": "Only list", "session_id": "worker#2"}),
    );
    test.model
        .reply("lead", [background("Wait"), background("Delete all")]);
    test.model
        .reply("lead", [cancel("worker#2")])
        .reply("lead", [cancel("worker#1")]);
    calls_then_done(&test.model, "lead", [again]);
    test.model
        .always(("worker", "Wait"), [gate.wait_here()])
        .reply(("worker", "list"), [text("Listed.")]);
    test.session.prompt("Go").finish();
    assert_eq!(
        test.model.last_request(("worker", "list")).user_text(),
        "Only list"
    );
}
