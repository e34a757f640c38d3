//! Several agents called as one.

use serde_json::{Value, json};
use tests::{Gate, Setup, http_error, task, text};

use crate::support::{assert_contains, assert_lacks, calls_then_done, setup};

fn with_teams(teams: Value) -> Setup {
    setup().config(|config| config["teams"] = teams)
}

#[test]
fn parallel_members_work_at_once_and_one_failure_keeps_the_other_result() {
    let review = json!({"mode": "parallel", "members": ["worker", "tester"]});
    let test = with_teams(json!({"review": review})).open();
    let gate = Gate::closed();
    calls_then_done(&test.model, "lead", [task("review", "look")]);
    test.model
        .reply("worker", [gate.wait_here(), http_error(400, &[], "No.")]);
    test.model
        .reply("tester", [gate.wait_here(), text("Fine.")]);

    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(2);
    gate.open();
    turn.finish();

    let request = test.model.last_request("lead");
    let offer = request.tool("task")["description"].to_string();
    assert_contains(&offer, "- review: A team of worker, tester.");
    let [result] = request.results();
    assert_contains(&result, "## worker\n\nThe task did not finish.");
    assert_contains(&result, "## tester\n\nFine.");
    // The team has no card.
    assert_eq!(
        test.session.transcript().statuses(),
        ["failed", "completed"]
    );
}

#[test]
fn a_sequential_member_gets_the_results_before_it_and_a_team_uses_no_depth() {
    let test = with_teams(json!({
        "pair": {"mode": "parallel", "members": ["explorer", "worker"]},
        "line": {"mode": "sequential", "members": ["pair", "tester"]},
    }))
    .open();
    calls_then_done(&test.model, "lead", [task("line", "look")]);
    test.model.reply("explorer", [text("Found it.")]);
    test.model.reply("worker", [http_error(400, &[], "No.")]);
    test.model.reply("tester", [text("Checked.")]);

    test.session.prompt("Go").finish();

    assert_eq!(test.model.last_request("worker").user_text(), "Please look");
    let relayed = test.model.last_request("tester").user_text();
    assert!(relayed.starts_with("Please look\n"), "{relayed}");
    assert_contains(&relayed, "## explorer\n\nFound it.");
    assert_contains(&relayed, "## worker\n\nThe task did not finish.");
    let [result] = test.model.last_request("lead").results();
    assert_contains(&result, "Found it.");
    assert_contains(&result, "## tester\n\nChecked.");
}

#[test]
fn a_cancel_starts_no_later_member() {
    let line = json!({"mode": "sequential", "members": ["worker", "tester"]});
    let test = with_teams(json!({"line": line})).open();
    let gate = Gate::closed();
    test.model.reply("lead", [task("line", "look")]);
    test.model.reply("worker", [gate.wait_here()]);

    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);
    test.session.cancel();

    assert_eq!(turn.stop_reason(), "cancelled");
    assert_eq!(test.session.transcript().statuses(), ["failed"]);
}

#[test]
fn members_past_the_turns_limit_are_reported_and_the_rest_run() {
    let review = json!({"mode": "parallel", "members": ["worker", "tester"]});
    let test = with_teams(json!({"review": review}))
        .limit("max_per_turn", 1)
        .open();
    test.model.reply("lead", [task("review", "look")]);
    calls_then_done(&test.model, "lead", [task("review", "again")]);
    test.model.reply("worker", [text("Fine.")]);

    test.session.prompt("Go").finish();

    let [some, none] = test.model.last_request("lead").results();
    assert_contains(&some, "## worker\n\nFine.");
    assert_contains(&some, "## tester\n\nThe task was not started");
    assert_contains(&none, "max_per_turn");
    assert_lacks(&none, "session_id");
}
