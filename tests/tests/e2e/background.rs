//! Tasks that the parent does not wait for, and more work for a finished child.

use serde_json::{Value, json};
use tests::{Fixture, Gate, Mode, Part, Step, call, http_error, task, text};

use crate::support::{
    assert_contains, assert_lacks, calls_then_done, lead_delegates, setup, setup_in, split_result,
};

in_every_mode!(the_turn_stays_open_until_the_lead_has_the_result);

fn task_with(agent: &str, prompt: &str, more: &Value) -> Step {
    let mut arguments = json!({"agent": agent, "prompt": prompt, "description": prompt});
    for (key, value) in more.as_object().expect("an object") {
        arguments[key] = value.clone();
    }
    call("task", arguments)
}

fn in_background(prompt: &str) -> Step {
    task_with("worker", prompt, &json!({"background": true}))
}

fn follow_up(agent: &str, id: &str) -> Step {
    task_with(agent, "And more", &json!({"session_id": id}))
}

/// Runs a turn in which `worker` answers "First.", and gives that child's id.
fn first_task(test: &Fixture) -> String {
    lead_delegates(&test.model);
    test.model.reply("worker", [text("First.")]);
    test.session.prompt("Go").finish();
    let [result] = test.model.last_request("lead").results();
    split_result(&result).1.to_owned()
}

fn the_turn_stays_open_until_the_lead_has_the_result(mode: Mode) {
    let test = setup_in(mode).open();
    let gate = Gate::closed();
    test.model.reply("lead", [in_background("dig")]);
    test.model.reply("lead", [text("I will not wait.")]);
    test.model.reply("lead", [text("Now I know.")]);
    test.model.reply("worker", [gate.wait_here(), text("Gold")]);

    let turn = test.session.prompt("Go");
    test.session.wait_until("the wait", |shown| {
        shown.rows.iter().any(|row| row.title.starts_with("Wait"))
    });
    let [started] = test.model.last_request("lead").results();
    assert_contains(&started, "still running");
    gate.open();
    turn.finish();

    let told = test.model.last_request("lead").user_text();
    assert_contains(
        &told,
        &format!(
            "Gold\n\nlabel: worker#1\n\nsession_id: {}",
            split_result(&started).1
        ),
    );
    assert_contains(&test.session.transcript().text, "Now I know.");
}

#[test]
fn task_wait_gives_every_result_once() {
    let test = setup().open();
    let wait = || call("task_wait", json!({}));
    test.model
        .reply("lead", [in_background("a"), in_background("b")]);
    test.model.reply("lead", [wait()]);
    calls_then_done(&test.model, "lead", [wait()]);
    test.model.reply(("worker", "a"), [text("Alpha")]);
    test.model
        .reply(("worker", "b"), [http_error(400, &[], "No.")]);

    test.session.prompt("Go").finish();

    let [_, _, first, second] = test.model.last_request("lead").results();
    assert_contains(&first, "Alpha");
    assert_contains(&first, "did not finish");
    assert_contains(&second, "No task is running");
    assert_eq!(test.model.requests("lead").len(), 4);
    assert_eq!(
        test.session.transcript().row("⚡ `worker#1`: a").status,
        "completed"
    );
}

#[test]
fn task_cancel_stops_one_task_and_gives_its_partial_text() {
    let test = setup().open();
    let (lead, worker) = (Gate::closed(), Gate::closed());
    test.model.reply("lead", [in_background("dig")]);
    let unknown = call("task_cancel", json!({"session_id": "nobody"}));
    test.model.reply("lead", [lead.wait_here(), unknown]);
    test.model
        .reply("worker", [text("Half"), worker.wait_here()]);

    let turn = test.session.prompt("Go");
    test.session.wait_for_text("Half");
    lead.wait_for_arrivals(1);
    let [started] = test.model.last_request("lead").results();
    let cancel = call(
        "task_cancel",
        json!({"session_id": split_result(&started).1}),
    );
    calls_then_done(&test.model, "lead", [cancel]);
    lead.open();
    turn.finish();

    worker.wait_until_abandoned();
    let [_, refused, cancelled] = test.model.last_request("lead").results();
    assert_contains(&refused, "no task with the session_id `nobody`");
    assert_contains(
        &cancelled,
        "Cancelled before it finished.\n\nIts partial text:\nHalf",
    );
    assert_eq!(test.session.transcript().row("dig").status, "failed");
}

#[test]
fn a_cancel_ends_background_work_and_a_later_turn_can_ask_what_it_said() {
    let test = setup().open();
    let gate = Gate::closed();
    calls_then_done(&test.model, "lead", [in_background("dig")]);
    test.model.reply("worker", [text("Half"), gate.wait_here()]);

    let turn = test.session.prompt("Go");
    test.session.wait_for_text("Half");
    test.session.wait_for_text("Done.");
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");
    gate.wait_until_abandoned();
    assert_eq!(test.model.requests("lead").len(), 2);

    let [started] = test.model.last_request("lead").results();
    let wait = call(
        "task_wait",
        json!({"session_ids": [split_result(&started).1]}),
    );
    calls_then_done(&test.model, "lead", [wait]);
    test.session.prompt("What did it find?").finish();
    let [_, result] = test.model.last_request("lead").results();
    assert_contains(&result, "Its partial text:\nHalf");
}

#[test]
fn a_follow_up_has_the_childs_context_and_a_new_card_that_follows_on() {
    let test = setup_in(Mode::Zed).open();
    let child = first_task(&test);
    calls_then_done(&test.model, "lead", [follow_up("worker", &child)]);
    test.model.reply("worker", [text("Second.")]);

    test.session.prompt("Again").finish();

    let context = [
        Part::User("Please do the job".into()),
        Part::Assistant("First.".into()),
        Part::User("And more".into()),
    ];
    assert_eq!(test.model.last_request("worker").parts, context);
    let [_, result] = test.model.last_request("lead").results();
    assert_eq!(split_result(&result), ("Second.", &*child));
    let shown = test.session.transcript();
    assert_eq!(
        shown.row("And more").fields["_meta"]["subagent_session_info"],
        json!({"session_id": child, "message_start_index": 2, "message_end_index": 3})
    );
}

#[test]
fn a_follow_up_is_only_for_the_parent_with_the_same_agent_and_one_at_a_time() {
    let test = setup().limit("max_depth", 2).open();
    let child = first_task(&test);
    let gate = Gate::closed();
    let calls = [
        follow_up("explorer", &child),
        follow_up("worker", &child),
        follow_up("worker", &child),
        task("tester", "borrow it"),
    ];
    calls_then_done(&test.model, "lead", calls);
    calls_then_done(&test.model, "tester", [follow_up("worker", &child)]);
    test.model
        .reply("worker", [gate.wait_here(), text("Second.")]);

    let turn = test.session.prompt("Again");
    test.session.wait_until("two refusals", |shown| {
        shown
            .rows
            .iter()
            .filter(|row| row.status == "failed")
            .count()
            == 2
    });
    gate.open();
    turn.finish();

    let [_, other_agent, one, two, _] = test.model.last_request("lead").results();
    assert_contains(&other_agent, "is `worker`'s");
    assert_contains(&format!("{one}{two}"), "Second.");
    assert_contains(&format!("{one}{two}"), "still at work");
    let [other_parent] = test.model.last_request("tester").results();
    assert_contains(&other_parent, "You have started no task");
    assert_eq!(test.model.requests("worker").len(), 2);
}

#[test]
fn a_huge_answer_reaches_the_user_whole_and_the_parent_shortened() {
    let test = setup().open();
    let answer = format!("START{0}MIDDLE{0}END", "é".repeat(100_000));
    lead_delegates(&test.model);
    test.model.reply("worker", [text(&answer)]);

    test.session.prompt("Go").finish();

    assert!(test.session.transcript().shows(&answer));
    let [result] = test.model.last_request("lead").results();
    let told = split_result(&result).0;
    assert!(told.starts_with("START") && told.ends_with("END") && told.len() < 132_000);
    assert_contains(told, "bytes left out");
    assert_lacks(told, "MIDDLE");
}
