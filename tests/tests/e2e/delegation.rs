//! What a parent and the editor learn of a child, however it ends.

use std::collections::HashSet;

use tests::{
    Api, Finish, Gate, Mode, Part, Setup, Step, disconnect, finish, http_error, read, task, text,
    thought, truncate,
};

use crate::support::{
    assert_contains, assert_lacks, calls_then_done, lead_delegates, setup, split_result,
};

in_every_api!(
    a_child_gets_only_its_task_and_returns_only_its_answer,
    parallel_children_stay_in_their_own_cards,
    a_broken_stream_gives_an_error_and_the_partial_text,
    a_stream_that_just_stops_is_broken_too,
    an_http_error_fails_only_the_child,
    a_child_at_the_token_limit_has_failed,
    a_child_that_refuses_has_failed,
    an_empty_answer_is_called_empty,
);
in_every_mode!(one_call_id_used_by_everyone_mixes_nothing_up);

fn a_child_gets_only_its_task_and_returns_only_its_answer(api: Api) {
    let test = Setup::new(api).open();
    test.dirs.write("a.txt", "alpha");
    lead_delegates(&test.model);
    test.model
        .reply("worker", [text("Let me look."), read("a.txt")]);
    test.model.reply(
        "worker",
        [thought("Easy.", "sig"), text("It is "), text("fine.")],
    );

    test.session.prompt("The user's words").finish();

    assert_eq!(
        test.model.requests("worker")[0].parts,
        [Part::User("Please do the job".into())]
    );
    let [result] = test.model.last_request("lead").results();
    let (answer, child_id) = split_result(&result);
    assert_eq!(answer, "It is fine.");
    assert!(!child_id.is_empty() && child_id != test.session.id);
}

fn parallel_children_stay_in_their_own_cards(api: Api) {
    let test = Setup::new(api).mode(Mode::ToolBox).open();
    let gate = Gate::closed();
    calls_then_done(
        &test.model,
        "lead",
        [task("worker", "left"), task("worker", "right")],
    );
    test.model.reply(
        ("worker", "left"),
        [text("LEFT-1 "), gate.wait_here(), text("LEFT-2")],
    );
    test.model.reply(
        ("worker", "right"),
        [text("RIGHT-1 "), gate.wait_here(), text("RIGHT-2")],
    );

    let turn = test.session.prompt("Go");
    test.session.wait_for_text("LEFT-1");
    test.session.wait_for_text("RIGHT-1");
    gate.open();
    turn.finish();

    let shown = test.session.transcript();
    assert_eq!(shown.statuses(), ["completed", "completed"]);
    let [left, right] = test.model.last_request("lead").results();
    for (name, result, own, other) in [
        ("left", left, "LEFT-1 LEFT-2", "RIGHT"),
        ("right", right, "RIGHT-1 RIGHT-2", "LEFT"),
    ] {
        assert_eq!(split_result(&result).0, own);
        assert_contains(&shown.row(name).text(), own);
        assert_lacks(&format!("{:?}", shown.row(name).history), other);
        assert_lacks(&shown.text, other);
    }
}

/// Runs a child that says "Half a" and then ends like this. Checks that it is
/// shown as failed, with and without native subagents, and that its parent goes on.
#[track_caller]
fn check_failure(api: Api, ending: &Step, stop_reason: &str) {
    for mode in [Mode::ToolBox, Mode::Native] {
        let test = Setup::new(api).mode(mode).open();
        let gate = Gate::closed();
        lead_delegates(&test.model);
        test.model
            .reply("worker", [text("Half a"), gate.wait_here(), ending.clone()]);
        let turn = test.session.prompt("Go");
        let shown_in = match mode {
            Mode::Native => test.session.child("do the job"),
            _ => test.session.clone(),
        };
        shown_in.wait_for_text("Half a");

        gate.open();
        turn.finish();

        let [result] = test.model.last_request("lead").results();
        let (outcome, _) = split_result(&result);
        assert_contains(outcome, "Half a");
        assert_ne!(
            outcome.trim(),
            "Half a",
            "the parent must be given the reason"
        );
        let shown = shown_in.transcript();
        assert!(shown.shows("Half a"));
        match mode {
            Mode::Native => assert_eq!(shown.state["stopReason"], stop_reason),
            _ => assert_eq!(shown.statuses(), ["failed"]),
        }
    }
}

fn a_broken_stream_gives_an_error_and_the_partial_text(api: Api) {
    check_failure(api, &disconnect(), "error");
}

fn a_stream_that_just_stops_is_broken_too(api: Api) {
    check_failure(api, &truncate(), "error");
}

fn a_child_at_the_token_limit_has_failed(api: Api) {
    check_failure(api, &finish(Finish::MaxTokens), "max_tokens");
}

fn a_child_that_refuses_has_failed(api: Api) {
    check_failure(api, &finish(Finish::Refusal), "refusal");
}

fn an_http_error_fails_only_the_child(api: Api) {
    let test = Setup::new(api).open();
    calls_then_done(
        &test.model,
        "lead",
        [task("worker", "fail"), task("tester", "succeed")],
    );
    test.model
        .reply("worker", [http_error(400, &[], "This model is retired")]);
    test.model.reply("tester", [text("Passed.")]);

    test.session.prompt("Go").finish();

    let [failure, success] = test.model.last_request("lead").results();
    assert_contains(split_result(&failure).0, "This model is retired");
    assert_eq!(split_result(&success).0, "Passed.");
    let shown = test.session.transcript();
    assert_eq!(shown.row("fail").status, "failed");
    assert_contains(&shown.row("fail").text(), "This model is retired");
    assert_eq!(shown.row("succeed").status, "completed");
}

fn an_empty_answer_is_called_empty(api: Api) {
    let test = Setup::new(api).open();
    lead_delegates(&test.model);
    test.model.reply("worker", []);

    test.session.prompt("Go").finish();

    let [result] = test.model.last_request("lead").results();
    assert_contains(split_result(&result).0, "empty");
}

#[test]
fn an_unknown_agent_is_an_error_that_lists_the_known_ones() {
    let test = setup().open();
    calls_then_done(&test.model, "lead", [task("wizard", "do magic")]);

    test.session.prompt("Go").finish();

    let [result] = test.model.last_request("lead").results();
    for name in ["wizard", "worker", "explorer"] {
        assert_contains(&result, name);
    }
    assert_eq!(test.session.transcript().statuses(), ["failed"]);
}

fn one_call_id_used_by_everyone_mixes_nothing_up(mode: Mode) {
    for api in Api::ALL {
        let test = Setup::new(api).mode(mode).open();
        let agents = ["lead", "worker", "tester"];
        for agent in agents {
            for round in 1..=2 {
                let name = format!("{agent}-{round}.txt");
                test.dirs.write(&name, &format!("{agent}'s text {round}"));
                test.model.reply(agent, [read(&name).with_id("call_0")]);
            }
        }
        let tasks = [
            task("worker", "work").with_id("call_0"),
            task("tester", "test").with_id("call_1"),
        ];
        calls_then_done(&test.model, "lead", tasks);
        test.model
            .reply("worker", [text("Worked.")])
            .reply("tester", [text("Tested.")]);

        test.session.prompt("Go").finish();

        for agent in agents {
            let [first, second] = test.model.requests(agent)[2].results();
            assert_contains(&first, &format!("{agent}'s text 1"));
            assert_contains(&second, &format!("{agent}'s text 2"));
        }
        let [_, _, worked, tested] = test.model.last_request("lead").results();
        assert_eq!(
            (split_result(&worked).0, split_result(&tested).0),
            ("Worked.", "Tested.")
        );
        let shown = test.session.transcript();
        let reads = shown.rows.iter().filter(|row| row.fields["kind"] == "read");
        let ids: HashSet<_> = reads.map(|row| &row.id).collect();
        assert_eq!(ids.len(), if mode == Mode::Inline { 6 } else { 2 });
    }
}
