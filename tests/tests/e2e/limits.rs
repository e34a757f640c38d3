//! An agent that never stops delegating or calling tools is stopped.

use std::time::Instant;

use tests::{Api, Gate, MockModel, Mode, Setup, read, task, text};

use crate::support::{assert_contains, calls_then_done, lead_delegates, setup, split_result};

in_every_api!(
    delegation_stops_at_max_depth,
    tasks_queue_at_max_concurrent,
    tasks_fail_past_max_per_turn,
    a_turn_stops_at_max_steps,
);

fn offers_task(model: &MockModel, agent: &str) -> bool {
    model
        .last_request(agent)
        .tool_names()
        .contains(&"task".to_owned())
}

#[test]
fn by_default_a_child_cannot_delegate() {
    let test = setup().open();
    lead_delegates(&test.model);
    test.model.reply("worker", [text("Did it.")]);

    test.session.prompt("Go").finish();

    assert!(offers_task(&test.model, "lead"));
    assert!(!offers_task(&test.model, "worker"));
}

fn delegation_stops_at_max_depth(api: Api) {
    let test = Setup::new(api).limit("max_depth", 2).open();
    lead_delegates(&test.model);
    calls_then_done(&test.model, "worker", [task("tester", "pass it on")]);
    // The deepest agent calls `task` although it is not offered.
    calls_then_done(&test.model, "tester", [task("explorer", "pass it on")]);

    test.session.prompt("Go").finish();

    assert!(offers_task(&test.model, "worker"));
    assert!(!offers_task(&test.model, "tester"));
    assert!(test.model.requests("explorer").is_empty());
    let [refusal] = test.model.last_request("tester").results();
    assert_contains(&refusal, "task");
}

fn tasks_queue_at_max_concurrent(api: Api) {
    let test = Setup::new(api).limit("max_concurrent", 2).open();
    let gate = Gate::closed();
    calls_then_done(&test.model, "lead", vec![task("worker", "do a share"); 5]);
    test.model.always(
        "worker",
        [text("Begun"), gate.wait_here(), text(" and ended")],
    );

    let turn = test.session.prompt("Go");
    test.session.wait_until("two children to speak", |shown| {
        shown
            .rows
            .iter()
            .filter(|row| row.text().contains("Begun"))
            .count()
            >= 2
    });
    let opened = Instant::now();
    gate.open();
    turn.finish();

    let requests = test.model.requests("worker");
    assert_eq!(requests.iter().filter(|it| it.received < opened).count(), 2);
    for result in test.model.last_request("lead").results::<5>() {
        assert_eq!(split_result(&result).0, "Begun and ended");
    }
}

fn tasks_fail_past_max_per_turn(api: Api) {
    let test = Setup::new(api)
        .limit("max_per_turn", 3)
        .limit("max_depth", 2)
        .open();
    test.model.always("tester", [text("Passed.")]);

    // The budget is the whole tree's, and each turn has a new one.
    for turn in 1..=2 {
        lead_delegates(&test.model);
        calls_then_done(&test.model, "worker", vec![task("tester", "test"); 4]);
        test.session.prompt("Go").finish();

        assert_eq!(test.model.requests("tester").len(), 2 * turn);
        let results = test.model.last_request("worker").results::<4>();
        assert_eq!(
            results
                .iter()
                .filter(|it| it.contains("max_per_turn"))
                .count(),
            2
        );
    }
}

fn a_turn_stops_at_max_steps(api: Api) {
    let test = Setup::new(api).limit("max_steps", 3).open();
    test.model.always("lead", [read("missing.txt")]);

    for turn in 1..=2 {
        assert_eq!(test.session.prompt("Go").stop_reason(), "max_turn_requests");
        assert_eq!(test.model.requests("lead").len(), 3 * turn);
    }
}

#[test]
fn a_child_stops_at_max_steps_and_its_parent_goes_on() {
    let test = setup().mode(Mode::Native).limit("max_steps", 3).open();
    lead_delegates(&test.model);
    test.model
        .always("worker", [text("Still looking."), read("missing.txt")]);

    test.session.prompt("Go").finish();

    assert_eq!(test.model.requests("worker").len(), 3);
    let child = test.session.child("do the job").transcript();
    assert_eq!(child.state["stopReason"], "max_turn_requests");
    let [result] = test.model.last_request("lead").results();
    assert_contains(&result, "Still looking.");
}
